---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
argument_specs:
  main:
    short_description: Checks the inventory before any host is touched
    description: Checks the inventory before any host is touched. Each GPU node needs C(rack),
      the name of its rack.
    options:
      railwright_become:
        description: Whether tasks that need root use become.
        type: bool
        default: true
      railwright_subnet_managers:
        description: The site's own name for the group C(subnet_managers). Set it for all hosts.
        type: str
        default: subnet_managers
      railwright_gpu_nodes:
        description: The site's own name for the group C(gpu_nodes). Set it for all hosts.
        type: str
        default: gpu_nodes
      railwright_ib_switches:
        description: The site's own name for the group C(ib_switches), the managed switches.
          Set it for all hosts.
        type: str
        default: ib_switches

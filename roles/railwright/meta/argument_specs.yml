---
argument_specs:
  main:
    short_description: Check the inventory
    description: These variables hold for every role. Each GPU node also needs C(rack), the name of its rack.
    options:
      railwright_become:
        description: Whether tasks that need root use become. Default true.
        type: raw
      railwright_subnet_managers:
        description: The site's own name for the group C(subnet_managers). Set it for all hosts.
        type: str
      railwright_gpu_nodes:
        description: The site's own name for the group C(gpu_nodes). Set it for all hosts.
        type: str
      railwright_ib_switches:
        description: The site's own name for the group C(ib_switches), the managed switches. Set it for all hosts.
        type: str

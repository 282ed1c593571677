---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
argument_specs:
  main:
    short_description: Set PCIe ACS for GPUDirect RDMA, now and at every boot
    description: Reads the node's PCIe tree, and sets only the bridges and the bits that its
      platform needs. Never reboots. Where only a reboot makes the change, it reports that one
      is pending.
    options:
      acs_policy:
        description: C(auto) sets what the node's platform needs. C(conventional), C(data_direct),
          C(inline) and C(numa) do so for one named platform. C(manual) sets only the bridges
          that are listed. C(audit) reports and changes nothing.
        type: str
        choices:
          - auto
          - audit
          - manual
          - conventional
          - data_direct
          - inline
          - numa
        default: audit
      acs_bridges:
        description: 'Patterns for single bridges, which override the policy, as in C({''0000:17:01.0'':
          ''xx000x0''}). A pattern is bit 6 to bit 0, with C(x) for a bit that is left alone.
          Null leaves a bridge unmanaged.'
        type: dict
        default: {}
      acs_persistence:
        description: C(auto) uses the kernel command line with Data Direct and a systemd unit
          elsewhere. C(kernel) uses C(pci=config_acs=) everywhere, which takes a reboot but
          works under kernel lockdown.
        type: str
        choices:
          - auto
          - kernel
        default: auto
      acs_allow_virtual:
        description: Whether to change ACS in a virtual machine, or on a host that passes devices
          to guests, although that can remove the isolation between them.
        type: bool
        default: false
      acs_nvlink:
        description: Whether all GPUs reach each other over NVLink. If not, the PCIe paths between
          GPUs are cleared too. By default true on a node with an NVSwitch or a known SXM GPU.
        type: bool

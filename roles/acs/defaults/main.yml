---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
# Every line is a comment: Railwright changes only what a site declares, and a default here would look declared.
# Copy a line to the inventory to set it. A line with no value has no fixed default.

# `auto` sets what the node's platform needs. `conventional`, `data_direct`, `inline` and `numa` do so for one named
# platform. `manual` sets only the bridges that are listed. `audit` reports and changes nothing. (str: auto, audit,
# manual, conventional, data_direct, inline, numa)
# acs_policy: audit

# Patterns for single bridges, which override the policy, as in `{'0000:17:01.0': 'xx000x0'}`. A pattern is bit 6 to bit
# 0, with `x` for a bit that is left alone. Null leaves a bridge unmanaged. (dict)
# acs_bridges: {}

# `auto` uses the kernel command line with Data Direct and a systemd unit elsewhere. `kernel` uses `pci=config_acs=`
# everywhere, which takes a reboot but works under kernel lockdown. (str: auto, kernel)
# acs_persistence: auto

# Whether to change ACS in a virtual machine, or on a host that passes devices to guests, although that can remove the
# isolation between them. (bool)
# acs_allow_virtual: false

# Whether all GPUs reach each other over NVLink. If not, the PCIe paths between GPUs are cleared too. By default true on
# a node with an NVSwitch or a known SXM GPU. (bool)
# acs_nvlink:

---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
# Every line is a comment: Railwright changes only what a site declares, and a default here would look declared.
# Copy a line to the inventory to set it. A line with no value has no fixed default.

# `auto` loads nvidia_peermem now and at boot unless dma-buf is available. `required` loads it in any case, for software
# that cannot use dma-buf. `audit` reports and changes nothing. (str: auto, required, audit)
# gpudirect_peermem: auto

# The NICs of a GPU, for when the derived pairing is wrong, as in `{0: mlx5_0, '0000:3b:00.0': [mlx5_3, mlx5_4]}`. A GPU
# is its index or PCI address, and a NIC its device name or PCI address. GPUs that are not named keep their derived NIC.
# ACS and `NCCL_IB_HCA` follow this too. (dict)
# gpudirect_pairs: {}

# The rate of each rail in Gb/s, such as `400`. By default the rate of the node's fastest rail. (int)
# gpudirect_rate:

# The least memory in MiB that slurmd must be allowed to lock. By default it must have no limit at all. (int)
# gpudirect_memlock_minimum:

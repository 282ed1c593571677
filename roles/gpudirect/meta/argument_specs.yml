---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
argument_specs:
  main:
    short_description: Let NICs reach GPU memory, and check the path between them
    description: Loads nvidia_peermem now and at boot, where dma-buf is not available. Reports
      on GPU-NIC affinity, PCIe links, ports and the locked-memory limit of slurmd.
    options:
      gpudirect_peermem:
        description: C(auto) loads nvidia_peermem now and at boot unless dma-buf is available.
          C(required) loads it in any case, for software that cannot use dma-buf. C(audit) reports
          and changes nothing.
        type: str
        choices:
          - auto
          - required
          - audit
        default: auto
      gpudirect_pairs:
        description: 'The NICs of a GPU, for when the derived pairing is wrong, as in C({0:
          mlx5_0, ''0000:3b:00.0'': [mlx5_3, mlx5_4]}). A GPU is its index or PCI address, and
          a NIC its device name or PCI address. GPUs that are not named keep their derived NIC.
          ACS and C(NCCL_IB_HCA) follow this too.'
        type: dict
        default: {}
      gpudirect_rate:
        description: The rate of each rail in Gb/s, such as C(400). By default the rate of the
          node's fastest rail.
        type: int
      gpudirect_memlock_minimum:
        description: The least memory in MiB that slurmd must be allowed to lock. By default
          it must have no limit at all.
        type: int

---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
argument_specs:
  main:
    short_description: Have a GPU node check itself at boot, on a timer and before jobs
    description: Installs C(railwright-node), with which a GPU node checks itself at boot and
      on a timer, and hooks for Slurm, NHC and node-problem-detector. The acs, gpudirect and
      nccl roles save the settings by which it judges.
    options:
      health_state:
        description: C(enabled) installs C(railwright-node), which checks the node at boot and
          on a timer. C(disabled) removes it.
        type: str
        choices:
          - enabled
          - disabled
      health_interval:
        description: How often the timer checks the node.
        type: str
        default: 5m
      health_timeout:
        description: How long one check may take, after which it is unknown. Slurm ends its
          health check after 60 seconds.
        type: str
        default: 30s
      health_boot_wait:
        description: How long the check at boot holds back slurmd and kubelet while a rail is
          not yet active.
        type: str
        default: 60s
      health_textfile:
        description: A file that the timer writes for node_exporter's textfile collector. It
          must end in C(.prom).
        type: str
      health_drain:
        description: Whether a node with drift or a fault drains itself, in Slurm or Kubernetes,
          and resumes once it stays well.
        type: bool
        default: false
      health_drain_limit:
        description: 'How many of a scheduler''s GPU nodes may have drained themselves at once:
          a number or a share. One always may.'
        type: raw
        default: 10%
      health_resume_after:
        description: How long a node must pass every check before it resumes itself.
        type: str
        default: 10m
      health_ignore:
        description: Checks that are reported, but that keep no job from the node. C(*) matches
          any text.
        type: list
        elements: str
        default:
          - acs.boot
          - gpudirect.peer_memory_boot
      health_errors_per_minute:
        description: How many physical errors a rail may count in a minute. Fewer are advice.
        type: int
        default: 10
      health_gpus:
        description: How many GPUs the node has. By default the most that a rollout has seen
          on it.
        type: int
      health_rails:
        description: How many rail ports the node has. By default the most that a rollout has
          seen on it.
        type: int
      health_root:
        description: C(image) says that the node gets its files from an image at each boot,
          and C(disk) that it keeps its own. C(auto) looks for a root in memory, Warewulf and
          Base Command Manager. It counts without C(health_state) too.
        type: str
        choices:
          - auto
          - image
          - disk
        default: auto
      health_python:
        description: The Python, 3.9 or later, that runs C(railwright-node).
        type: str
        default: /usr/bin/python3

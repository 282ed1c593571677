---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
# Every line is a comment: Railwright changes only what a site declares, and a default here would look declared.
# Copy a line to the inventory to set it. A line with no value has no fixed default.

# `enabled` installs `railwright-node`, which checks the node at boot and on a timer. `disabled` removes it. (str:
# enabled, disabled)
# health_state:

# How often the timer checks the node. (str)
# health_interval: 5m

# How long one check may take, after which it is unknown. Slurm ends its health check after 60 seconds. (str)
# health_timeout: 30s

# How long the check at boot holds back slurmd and kubelet while a rail is not yet active. (str)
# health_boot_wait: 60s

# A file that the timer writes for node_exporter's textfile collector. It must end in `.prom`. (str)
# health_textfile:

# Whether a node with drift or a fault drains itself, in Slurm or Kubernetes, and resumes once it stays well. (bool)
# health_drain: false

# How many of a scheduler's GPU nodes may have drained themselves at once: a number or a share. One always may.
# health_drain_limit: 10%

# How long a node must pass every check before it resumes itself. (str)
# health_resume_after: 10m

# Checks that are reported, but that keep no job from the node. `*` matches any text. (list[str])
# health_ignore: [acs.boot, gpudirect.peer_memory_boot]

# How many physical errors a rail may count in a minute. Fewer are advice. (int)
# health_errors_per_minute: 10

# How many GPUs the node has. By default the most that a rollout has seen on it. (int)
# health_gpus:

# How many rail ports the node has. By default the most that a rollout has seen on it. (int)
# health_rails:

# `image` says that the node gets its files from an image at each boot, and `disk` that it keeps its own. `auto` looks
# for a root in memory, Warewulf and Base Command Manager. It counts without `health_state` too. (str: auto, image,
# disk)
# health_root: auto

# The Python, 3.9 or later, that runs `railwright-node`. (str)
# health_python: /usr/bin/python3

---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
# Every line is a comment: Railwright changes only what a site declares, and a default here would look declared.
# Copy a line to the inventory to set it. A line with no value has no fixed default.

# Variables that override derived ones, as in `{NCCL_DEBUG: WARN}`. Null removes a key, even one set by hand. (dict)
# nccl_env: {}

# NCCL variables for a group of nodes. They override `nccl_env`. (dict)
# nccl_env_group: {}

# NCCL variables for one node. They override `nccl_env_group`. (dict)
# nccl_env_host: {}

# Whether to remove the keys that are neither derived nor declared. If not, they are kept and reported. (bool)
# nccl_exclusive: false

# Whether jobs have NCCL's SHARP plugin. Set it to true where they bring it in their containers. By default it is looked
# for on the node. (bool)
# nccl_sharp_plugin:

# The account that stands for a job's user. Each reading of a node runs its login scripts, and tries whether it can read
# NCCL's files. (str)
# nccl_job_user: nobody

# Also write a shell profile. `true` means `/etc/profile.d/railwright-nccl.sh`; or give a path.
# nccl_profile: false

# Also write a file for `docker run --env-file`. `true` means `/etc/railwright/nccl.env`; or give a path.
# nccl_docker_env: false

# Also write an environment file for enroot, which under Pyxis overrides what users export. `true` means
# `/etc/enroot/environ.d/50-railwright-nccl.env`; or give a path.
# nccl_enroot_env: false

# Mount `/etc/nccl.conf` read-only in enroot's containers, where users' exports override it. `true` means a line in
# `/etc/enroot/mounts.d/50-railwright-nccl.fstab`; or give a path.
# nccl_enroot_mount: false

---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
argument_specs:
  main:
    short_description: Write NCCL's environment files from a node's own hardware
    description: Writes C(/etc/nccl.conf) with the node's InfiniBand rails and the settings
      for adaptive routing and SHARP. Keeps the site's own keys, and reports what NCCL would
      misread, ignore or prefer to the file.
    options:
      nccl_env:
        description: 'Variables that override derived ones, as in C({NCCL_DEBUG: WARN}). Null
          removes a key, even one set by hand.'
        type: dict
        default: {}
      nccl_env_group:
        description: NCCL variables for a group of nodes. They override C(nccl_env).
        type: dict
        default: {}
      nccl_env_host:
        description: NCCL variables for one node. They override C(nccl_env_group).
        type: dict
        default: {}
      nccl_exclusive:
        description: Whether to remove the keys that are neither derived nor declared. If not,
          they are kept and reported.
        type: bool
        default: false
      nccl_sharp_plugin:
        description: Whether jobs have NCCL's SHARP plugin. Set it to true where they bring
          it in their containers. By default it is looked for on the node.
        type: bool
      nccl_job_user:
        description: The account that stands for a job's user. Each reading of a node runs its
          login scripts, and tries whether it can read NCCL's files.
        type: str
        default: nobody
      nccl_profile:
        description: Also write a shell profile. C(true) means C(/etc/profile.d/railwright-nccl.sh);
          or give a path.
        type: raw
        default: false
      nccl_docker_env:
        description: Also write a file for C(docker run --env-file). C(true) means C(/etc/railwright/nccl.env);
          or give a path.
        type: raw
        default: false
      nccl_enroot_env:
        description: Also write an environment file for enroot, which under Pyxis overrides
          what users export. C(true) means C(/etc/enroot/environ.d/50-railwright-nccl.env);
          or give a path.
        type: raw
        default: false
      nccl_enroot_mount:
        description: Mount C(/etc/nccl.conf) read-only in enroot's containers, where users'
          exports override it. C(true) means a line in C(/etc/enroot/mounts.d/50-railwright-nccl.fstab);
          or give a path.
        type: raw
        default: false

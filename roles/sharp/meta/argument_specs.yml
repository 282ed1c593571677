---
argument_specs:
  main:
    short_description: Run SHARP's aggregation manager beside the master subnet manager, and prove that SHARP works
    description:
      - Run it on all subnet managers in one batch.
    options:
      sharp_state:
        type: raw
        description: C(enabled), C(disabled) or C(unmanaged), the default, which reports and changes nothing.
      sharp_streaming:
        type: raw
        description: Whether streaming aggregation, which NCCL uses, must work. True by default.
      sharp_pkey:
        type: raw
        description: One PKey for all SHARP traffic, on a fabric whose default partition is limited.
      sharp_options:
        type: raw
        description: Any other key of sharp_am.cfg that the installed sharp_am knows. Null removes a key.
      sharp_settle_time:
        type: raw
        description: How long sharp_am must stay up after a start. C(30s) by default.
      sharp_test_host:
        type: raw
        description: The compute node that runs sharp_hello. By default the first GPU node that answers.
      sharp_test_device:
        type: raw
        description: The port that sharp_hello uses, such as C(mlx5_0:1). By default one on the master's fabric.
      sharp_prefix:
        type: raw
        description: Where SHARP is installed. C(/opt/mellanox/sharp) by default.
      sharp_config_file:
        type: raw
        description: The path of sharp_am.cfg. By default the one that the sharp_am unit names.

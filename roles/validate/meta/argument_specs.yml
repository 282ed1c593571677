---
argument_specs:
  main:
    short_description: Run benchmarks, and prove what carried their traffic
    options:
      validate_tests:
        description: >-
          Which of sweep, pairs, search and sharp to run. Default all, but sharp only when sharp_state is enabled.
        type: raw
      validate_collectives:
        description: The collectives of the sweep. Default all_reduce, reduce_scatter, all_gather and alltoall.
        type: raw
      validate_max_bytes:
        description: The largest message, a power of two from 128M up. Default 8G.
        type: raw
      validate_sharp_algorithm:
        description: NCCL_ALGO for the run with SHARP on, such as CollnetChain. By default NCCL's tuner chooses.
        type: raw
      validate_gate_loopback:
        description: >-
          Whether a rollout's gate tests a single node by sending its ring out through its own HCAs. Turn it off where
          one rail cannot reach another. Default true.
        type: raw
      validate_link_gbps:
        description: The rate of one rail in Gb/s, from which pass marks are derived. Default is what most nodes show.
        type: raw
      validate_gpus_per_node:
        description: The GPUs to use on each node. Default is what most nodes have.
        type: raw
      validate_rails_per_node:
        description: The InfiniBand rails of each node. Default is what most nodes have.
        type: raw
      validate_pair_efficiency:
        description: The share of the link rate that a pair must reach. Default 80%.
        type: raw
      validate_collective_efficiency:
        description: The share of what the rails can carry that a collective must reach. Default 65%.
        type: raw
      validate_min_busbw:
        description: >-
          Pass marks in GB/s of bus bandwidth at the largest size, as a mapping of collectives to numbers, or one
          number for all_reduce. They outrank the baseline and the link rate. Default none.
        type: raw
      validate_min_pair_bandwidth:
        description: >-
          The pass mark for a pair, in GB/s one way. It outranks the baseline and the link rate. Default none.
        type: raw
      validate_min_sharp_gain:
        description: >-
          The least that SHARP must gain at each scale and size, such as 10%. By default a loss is only advice.
        type: raw
      validate_baseline:
        description: >-
          The JSON result of an earlier validation, on the controller. Its figures outrank the link rate. Default
          none.
        type: raw
      validate_tolerance:
        description: How far under the baseline a figure may fall. Default 10%.
        type: raw
      validate_launcher:
        description: >-
          slurm (srun) or mpirun (Open MPI; inside salloc where there is Slurm). Default slurm, unless
          rollout_scheduler is command or none.
        type: raw
      validate_launcher_host:
        description: >-
          The host that starts the jobs and keeps their logs. Default rollout_scheduler_host with Slurm, or else the
          first node under test.
        type: raw
      validate_launcher_arguments:
        description: More arguments for srun or mpirun, such as --mpi=pmix or a container's. Default none.
        type: raw
      validate_partition:
        description: The Slurm partition. Default is the one that holds most of the nodes.
        type: raw
      validate_reservation:
        description: A Slurm reservation to run in. A rollout's gate makes its own. Default none.
        type: raw
      validate_user:
        description: The user who owns the jobs. Default is the one that Ansible logs in as.
        type: raw
      validate_env:
        description: Environment variables for the jobs, such as PATH and LD_LIBRARY_PATH. Default none.
        type: raw
      validate_nccl_tests_dir:
        description: >-
          The folder of all_reduce_perf and the others, as the jobs see it. By default they are found on PATH.
        type: raw
      validate_osu_bw:
        description: The osu_bw program, as the jobs see it. Default osu_bw.
        type: raw
      validate_process_per_gpu:
        description: One process for each GPU, or with false one for each node. Default true.
        type: raw
      validate_parallel:
        description: How many disjoint groups run at a time. Default 16.
        type: raw
      validate_wait:
        description: How long a job may wait for its nodes. Default 2m.
        type: raw
      validate_run_timeout:
        description: The time limit of one job. A job that reaches it has failed. Default 10m.
        type: raw
      validate_time_limit:
        description: The time limit of a whole validation. What is left undone is unknown. Default 2h.
        type: raw
      validate_gate_time_limit:
        description: The time limit of a rollout's gate. Default 30m.
        type: raw
      validate_log_dir:
        description: >-
          Where the launcher host keeps the logs. Default /var/log/railwright/validate, or without root
          ~/.local/state/railwright/validate.
        type: raw
      validate_output:
        description: A file on the controller to which the playbook saves the JSON report. Default none.
        type: raw

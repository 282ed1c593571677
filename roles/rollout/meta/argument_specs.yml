---
argument_specs:
  main:
    short_description: Roll out in stages, with windows, drains, gates and rollback
    options:
      rollout_windows:
        description: >-
          When a host may be changed. C(always), or a list of C({cron, duration, timezone}) and C({start, end}). May
          differ by group or host. Nothing changes until it is declared.
        type: raw
      rollout_rack_windows:
        description: Windows by rack name, in place of C(rollout_windows) for those racks.
        type: raw
      rollout_fabric_windows:
        description: >-
          When the subnet managers and the fleet-wide NCCL settings may change. Default, the subnet managers'
          C(rollout_windows).
        type: raw
      rollout_freezes:
        description: >-
          When nothing may change, even inside a window. Written as windows are. May differ by group or host.
        type: raw
      rollout_override_reason:
        description: >-
          Go ahead outside windows and in freezes, for this reason, which the journal records. Give it with C(-e).
        type: raw
      rollout_scheduler:
        description: C(slurm), C(command) or C(none). No node is changed until it is declared.
        type: raw
      rollout_scheduler_host:
        description: >-
          Where the scheduler's commands run. Default, a GPU node for Slurm and the controller for C(command).
        type: raw
      rollout_scheduler_name:
        description: A node's name in the scheduler. Default, its inventory name, or for Slurm the short form of that.
        type: raw
      rollout_scheduler_commands:
        description: >-
          For C(command), the commands C(drain), C(wait), C(resume) and optionally C(available). C({node}) and
          C({reason}) are filled in.
        type: raw
      rollout_drain:
        description: >-
          C(always) drains a rack for any change, C(disruptive) only for one that disrupts jobs. Default C(always).
        type: raw
      rollout_drain_timeout:
        description: How long to wait for a stage's jobs before pausing. Default 1h.
        type: raw
      rollout_change_timeout:
        description: >-
          How long one role may take to change or restore a node. After that the node counts as lost, and refuses the
          change if it arrives. Default 2m.
        type: raw
      rollout_canary:
        description: Whether one node goes before its rack, or the name of that node. Default true.
        type: raw
      rollout_rack_order:
        description: The racks that go first, in order. The rest follow as their windows open, then by name.
        type: raw
      rollout_parallel_racks:
        description: How many racks may change at once, after the first. Default 1.
        type: raw
      rollout_soak:
        description: How long a stage runs jobs before it is judged again and the next begins. Default 0.
        type: raw
      rollout_max_unavailable:
        description: >-
          How many GPU nodes may be out of service at once, those already down included, as a number or a share such
          as C(10%). Default, the largest stage plus a tenth of the nodes (at least two).
        type: raw
      rollout_allow_reboot:
        description: >-
          Whether a drained node is rebooted when a change needs it. Otherwise the rollout pauses. Default false.
        type: raw
      rollout_reboot_timeout:
        description: How long to wait for a rebooted node. Default 20m.
        type: raw
      rollout_allow_disagreement:
        description: >-
          Whether part of the fleet may get, or lose, the settings that a job's ranks must share. Default false.
        type: raw
      rollout_stage_duration:
        description: >-
          The estimate for changing and checking one stage of nodes. A stage starts only if twice this is left.
          Default 5m.
        type: raw
      rollout_fabric_duration:
        description: The same estimate for the subnet managers and SHARP. Default 10m.
        type: raw
      rollout_gate_commands:
        description: >-
          Commands that must exit 0 on each changed host, as root and without a shell. Exit status 4 is unknown. May
          differ by group or host.
        type: raw
      rollout_gate_timeout:
        description: How long to wait for each of those commands. Default 5m.
        type: raw
      rollout_gate_benchmarks:
        description: Whether each rack must also pass the short benchmarks of the C(validate) role. Default false.
        type: raw
      rollout_gate_ignore:
        description: Checks that a gate passes over, by name or with C(*). Default none.
        type: raw
      rollout_webhook_url:
        description: >-
          An address that is sent JSON when a rollout starts, pauses, fails and ends. It is never logged. Default
          none.
        type: raw
      rollout_state_dir:
        description: Where the controller keeps journals and plans. Default C(.railwright) in the inventory's folder.
        type: raw
      rollout_lock_hosts:
        description: >-
          The hosts that keep the fabric's lock. Default, the subnet managers, or else the first three GPU nodes.
        type: raw
      rollout_plan:
        description: A saved plan, to do that and nothing else. C(railwright apply FILE) sets it.
        type: raw
      rollout_rollback_id:
        description: The rollout that the rollback playbook undoes. Default, the latest.
        type: raw
      rollout_rollback_racks:
        description: The racks that the rollback playbook undoes. Default, the whole rollout.
        type: raw

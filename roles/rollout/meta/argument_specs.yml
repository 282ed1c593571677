---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
argument_specs:
  main:
    short_description: Plans, drains, gates and restores, one stage at a time
    description: Plans, drains, gates and restores, one stage at a time.
    options:
      rollout_windows:
        description: When a host may be changed. C(always), or a list of C({cron, duration,
          timezone}) and C({start, end}). May differ by group or host. Nothing changes until
          it is declared.
        type: raw
      rollout_freezes:
        description: When nothing may change, even inside a window. Written as windows are.
          May differ by group or host.
        type: raw
        default: []
      rollout_scheduler_name:
        description: A node's name in the scheduler. By default its inventory name, or for Slurm
          the short form of that.
        type: str
      rollout_gate_commands:
        description: Commands that must exit 0 on each changed host, as root and without a shell.
          Exit status 4 is unknown. May differ by group or host.
        type: list
        elements: raw
        default: []
      rollout_scheduler:
        description: What drains and resumes nodes. No node is changed until it is declared.
          May differ by group, as may its host, environment and commands.
        type: str
        choices:
          - slurm
          - kubernetes
          - command
          - none
      rollout_scheduler_host:
        description: Where the scheduler's commands run. By default a GPU node for Slurm, and
          otherwise the controller, which is C(localhost). Of several schedulers, all but one
          are asked on the controller.
        type: str
      rollout_scheduler_env:
        description: 'Environment variables for the scheduler''s commands, in rollouts, drift
          and validation, as in C({PATH: /cm/shared/apps/slurm/current/bin, SLURM_CONF: /path/to/slurm.conf}),
          or C(KUBECONFIG). C(PATH) goes before the usual one.'
        type: dict
        default: {}
      rollout_scheduler_commands:
        description: For C(command), the commands C(drain), C(wait), C(resume) and optionally
          C(available). C({node}) and C({reason}) are filled in.
        type: dict
      rollout_evict:
        description: Whether GPU pods are evicted from a cordoned node, within their disruption
          budgets. That ends their work. Otherwise a rollout waits for them. May differ by group.
        type: bool
        default: false
      rollout_rack_windows:
        description: Windows by rack name, in place of C(rollout_windows) for those racks.
        type: dict
        default: {}
      rollout_fabric_windows:
        description: When the subnet managers and the fleet-wide NCCL settings may change. By
          default the subnet managers' C(rollout_windows).
        type: raw
      rollout_override_reason:
        description: Go ahead outside windows and in freezes, for this reason, which the journal
          records. Give it with C(-e).
        type: str
      rollout_drain:
        description: C(always) drains a rack for any change, C(disruptive) only for one that
          disrupts jobs.
        type: str
        choices:
          - always
          - disruptive
        default: always
      rollout_drain_timeout:
        description: How long to wait for a stage's jobs, or for the next node to fall free,
          before pausing.
        type: str
        default: 1h
      rollout_take:
        description: C(rack) drains a rack and waits for all its jobs. C(node) changes nodes
          as they fall free, and always drains.
        type: str
        choices:
          - rack
          - node
        default: rack
      rollout_reserve:
        description: Whether Slurm is given maintenance reservations for the coming windows,
          so that nodes are free in time.
        type: bool
        default: false
      rollout_fabric_drain:
        description: Whether the subnet managers change only once every GPU node is drained
          and idle. A change that resets links then needs no C(opensm_allow_link_reset).
        type: bool
        default: false
      rollout_change_timeout:
        description: How long one role may take to change or restore a node. After that the
          node counts as lost, and refuses the change if it arrives.
        type: str
        default: 2m
      rollout_canary:
        description: Whether one node goes before its rack, or the name of that node.
        type: raw
        default: true
      rollout_rack_order:
        description: The racks that go first, in order. The rest follow as their windows open,
          then by name.
        type: list
        elements: str
        default: []
      rollout_parallel_racks:
        description: How many racks may change at once, after the first.
        type: int
        default: 1
      rollout_soak:
        description: How long a stage runs jobs before it is judged again and the next begins.
        type: str
        default: 0s
      rollout_max_unavailable:
        description: How many GPU nodes may be out of service at once, those already down included,
          as a number or a share such as C(10%). By default the largest stage plus a tenth of
          the nodes (at least two).
        type: raw
      rollout_allow_reboot:
        description: Whether a drained node is rebooted when a change needs it. Otherwise the
          rollout pauses.
        type: bool
        default: false
      rollout_reboot_timeout:
        description: How long to wait for a rebooted node.
        type: str
        default: 20m
      rollout_allow_disagreement:
        description: Whether part of the fleet may get, or lose, the settings that a job's ranks
          must share.
        type: bool
        default: false
      rollout_stage_duration:
        description: The estimate for changing and checking one stage of nodes. A stage starts
          only if twice this is left.
        type: str
        default: 5m
      rollout_fabric_duration:
        description: The same estimate for the subnet managers and SHARP.
        type: str
        default: 10m
      rollout_gate_benchmarks:
        description: Whether each rack must also pass the short benchmarks of the C(validate)
          role.
        type: bool
        default: false
      rollout_gate_ignore:
        description: Checks that a gate passes over, by name or with C(*).
        type: list
        elements: str
        default: []
      rollout_gate_timeout:
        description: How long to wait for each of C(rollout_gate_commands).
        type: str
        default: 5m
      rollout_webhook_url:
        description: An address that is sent JSON when a rollout starts, pauses, fails and ends.
          It is never logged.
        type: str
      rollout_state_dir:
        description: Where the controller keeps journals and plans. By default C(.railwright)
          in the inventory's folder.
        type: str
      rollout_lock_hosts:
        description: The hosts that keep the fabric's lock. By default the subnet managers,
          or else the first three GPU nodes.
        type: list
        elements: str
      rollout_plan:
        description: A saved plan, to do that and nothing else. C(railwright apply FILE) sets
          it.
        type: str
      rollout_rollback_id:
        description: The rollout that the rollback playbook undoes. By default the latest.
        type: str
      rollout_rollback_racks:
        description: The racks that the rollback playbook undoes. By default the whole rollout.
        type: list
        elements: str

---
# Written by scripts/generate.py from each subject's settings.py. Change that, and run it.
# Every line is a comment: Railwright changes only what a site declares, and a default here would look declared.
# Copy a line to the inventory to set it. A line with no value has no fixed default.

# When a host may be changed. `always`, or a list of `{cron, duration, timezone}` and `{start, end}`. May differ by
# group or host. Nothing changes until it is declared.
# rollout_windows:

# When nothing may change, even inside a window. Written as windows are. May differ by group or host.
# rollout_freezes: []

# A node's name in the scheduler. By default its inventory name, or for Slurm the short form of that. (str)
# rollout_scheduler_name:

# Commands that must exit 0 on each changed host, as root and without a shell. Exit status 4 is unknown. May differ by
# group or host. (list[raw])
# rollout_gate_commands: []

# What drains and resumes nodes. No node is changed until it is declared. May differ by group, as may its host,
# environment and commands. (str: slurm, kubernetes, command, none)
# rollout_scheduler:

# Where the scheduler's commands run. By default a GPU node for Slurm, and otherwise the controller, which is
# `localhost`. Of several schedulers, all but one are asked on the controller. (str)
# rollout_scheduler_host:

# Environment variables for the scheduler's commands, in rollouts, drift and validation, as in `{PATH:
# /cm/shared/apps/slurm/current/bin, SLURM_CONF: /path/to/slurm.conf}`, or `KUBECONFIG`. `PATH` goes before the usual
# one. (dict)
# rollout_scheduler_env: {}

# For `command`, the commands `drain`, `wait`, `resume` and optionally `available`. `{node}` and `{reason}` are filled
# in. (dict)
# rollout_scheduler_commands:

# Whether GPU pods are evicted from a cordoned node, within their disruption budgets. That ends their work. Otherwise a
# rollout waits for them. May differ by group. (bool)
# rollout_evict: false

# Windows by rack name, in place of `rollout_windows` for those racks. (dict)
# rollout_rack_windows: {}

# When the subnet managers and the fleet-wide NCCL settings may change. By default the subnet managers'
# `rollout_windows`.
# rollout_fabric_windows:

# Go ahead outside windows and in freezes, for this reason, which the journal records. Give it with `-e`. (str)
# rollout_override_reason:

# `always` drains a rack for any change, `disruptive` only for one that disrupts jobs. (str: always, disruptive)
# rollout_drain: always

# How long to wait for a stage's jobs, or for the next node to fall free, before pausing. (str)
# rollout_drain_timeout: 1h

# `rack` drains a rack and waits for all its jobs. `node` changes nodes as they fall free, and always drains. (str:
# rack, node)
# rollout_take: rack

# Whether Slurm is given maintenance reservations for the coming windows, so that nodes are free in time. (bool)
# rollout_reserve: false

# Whether the subnet managers change only once every GPU node is drained and idle. A change that resets links then needs
# no `opensm_allow_link_reset`. (bool)
# rollout_fabric_drain: false

# How long one role may take to change or restore a node. After that the node counts as lost, and refuses the change if
# it arrives. (str)
# rollout_change_timeout: 2m

# Whether one node goes before its rack, or the name of that node.
# rollout_canary: true

# The racks that go first, in order. The rest follow as their windows open, then by name. (list[str])
# rollout_rack_order: []

# How many racks may change at once, after the first. (int)
# rollout_parallel_racks: 1

# How long a stage runs jobs before it is judged again and the next begins. (str)
# rollout_soak: 0s

# How many GPU nodes may be out of service at once, those already down included, as a number or a share such as `10%`.
# By default the largest stage plus a tenth of the nodes (at least two).
# rollout_max_unavailable:

# Whether a drained node is rebooted when a change needs it. Otherwise the rollout pauses. (bool)
# rollout_allow_reboot: false

# How long to wait for a rebooted node. (str)
# rollout_reboot_timeout: 20m

# Whether part of the fleet may get, or lose, the settings that a job's ranks must share. (bool)
# rollout_allow_disagreement: false

# The estimate for changing and checking one stage of nodes. A stage starts only if twice this is left. (str)
# rollout_stage_duration: 5m

# The same estimate for the subnet managers and SHARP. (str)
# rollout_fabric_duration: 10m

# Whether each rack must also pass the short benchmarks of the `validate` role. (bool)
# rollout_gate_benchmarks: false

# Checks that a gate passes over, by name or with `*`. (list[str])
# rollout_gate_ignore: []

# How long to wait for each of `rollout_gate_commands`. (str)
# rollout_gate_timeout: 5m

# An address that is sent JSON when a rollout starts, pauses, fails and ends. It is never logged. (str)
# rollout_webhook_url:

# Where the controller keeps journals and plans. By default `.railwright` in the inventory's folder. (str)
# rollout_state_dir:

# The hosts that keep the fabric's lock. By default the subnet managers, or else the first three GPU nodes. (list[str])
# rollout_lock_hosts:

# A saved plan, to do that and nothing else. `railwright apply FILE` sets it. (str)
# rollout_plan:

# The rollout that the rollback playbook undoes. By default the latest. (str)
# rollout_rollback_id:

# The racks that the rollback playbook undoes. By default the whole rollout. (list[str])
# rollout_rollback_racks:

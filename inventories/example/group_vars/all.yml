---
# A user who may use sudo. Tasks that need root ask for it themselves.
ansible_user: automation

# What the fabric should do. The nodes' NCCL settings follow from these, so they are declared for all hosts.
# Take a line away and that setting is reported on but left as it is.
opensm_routing_algorithm: [ar_updn, updn]
opensm_adaptive_routing: true
sharp_state: enabled

# Laid over the built-in minimums. Older firmware blocks SHARP and adaptive routing. Quote versions.
firmware_minimum:
  connectx7: "28.41.1000"
  quantum2: "31.2012.4036"

# Racks change on Saturday nights. A rollout that runs out of time pauses, and goes on in the next window.
rollout_windows:
  - {cron: "0 2 * * SAT", duration: 4h, timezone: Europe/Berlin}
# Restarting the subnet managers reroutes every job, so it has a rarer window of its own.
rollout_fabric_windows:
  - {cron: "0 2 1 * *", duration: 2h, timezone: Europe/Berlin}
rollout_freezes:
  - {start: "2027-12-20T00:00:00Z", end: "2028-01-03T00:00:00Z"}

rollout_scheduler: slurm
rollout_scheduler_host: head01.cluster.invalid
rollout_drain_timeout: 2h

# The research rack goes first, and runs jobs for a while before the next one starts.
rollout_rack_order: ["r04"]
rollout_soak: 20m
rollout_max_unavailable: 30%
# Each rack must pass a short benchmark before it gets jobs again.
rollout_gate_benchmarks: true
# rollout_webhook_url: "{{ vault_rollout_webhook_url }}"

validate_link_gbps: 400
validate_nccl_tests_dir: /opt/nccl-tests/build
validate_launcher_arguments: [--mpi=pmix]

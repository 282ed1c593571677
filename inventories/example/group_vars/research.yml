---
# Laid over nccl_env for this group. nccl_env_host does the same for one node.
nccl_env_group:
  NCCL_DEBUG: INFO

# These nodes may also change on weekday mornings.
rollout_windows:
  - {cron: "0 6 * * MON-FRI", duration: 2h, timezone: Europe/Berlin}
  - {cron: "0 2 * * SAT", duration: 4h, timezone: Europe/Berlin}

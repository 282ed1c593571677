"""What is checked about rollouts."""

from __future__ import annotations

from ..core.findings import Check

SITE = Check(
    "rollout.site_check",
    "A command in rollout_gate_commands exits 0 on a changed host. Exit status 4, or no answer, is unknown.",
    "Run the command on the host to see why.",
)
DRAINED = Check(
    "rollout.drained",
    "No rollout has stopped and left nodes drained. A node that one holds for a stated reason is advice.",
    "Check that the scheduler answers on rollout_scheduler_host. For Slurm, run: sinfo -R",
)

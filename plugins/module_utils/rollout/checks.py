"""The checks that only a rollout's gate makes."""

from __future__ import annotations

from ..core.findings import Check

SITE = Check(
    "rollout.site_check",
    "A command in rollout_gate_commands exits 0 on a changed host. Exit status 4, or no answer, is unknown.",
    "Run the command on the host to see why.",
)

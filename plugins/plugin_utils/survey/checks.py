"""What the survey says when a host gives it nothing to judge."""

from __future__ import annotations

from ...module_utils.core.findings import Check

REACHABLE = Check(
    "host.reachable",
    "The host answers over SSH. Nothing is known of one that does not.",
    "Bring the host back, or take it out of the inventory.",
)
READ = Check(
    "host.read",
    "The host, or the fabric through it, was read completely and in time.",
    "Fix the cause that the message names. For a slow host, raise drift_timeout.",
)
LISTED = Check(
    "host.listed",
    "Every GPU node that the fabric or the scheduler knows is in the inventory. Nothing is known of one that is not.",
    "Add it to gpu_nodes. If it is someone else's, or no GPU node, add it to drift_foreign_nodes.",
)
SLURM_TOPOLOGY = Check(
    "topology.slurm",
    "The topology that Slurm has loaded groups the GPU nodes as they are cabled. This is only ever advice.",
    "Write topology.conf anew, put it beside slurm.conf and run scontrol reconfigure: railwright export slurm-tree",
)

"""What is checked about a node's own check, and what only that check can see."""

from __future__ import annotations

from ..core.findings import Check, apply_command

INSTALLED = Check(
    "health.installed",
    "`railwright-node`, its hooks and its units are on the node, as this release writes them.",
    apply_command("health"),
)
RUNNING = Check(
    "health.running",
    "The node has checked itself within three of its intervals, and will at its next boot.",
    "See why on the node: systemctl status railwright-node.timer railwright-node.service",
)
FINISHED = Check(
    "health.finished",
    "The node's own check ended within health_timeout.",
    "Look for a hung driver in dmesg, and for a login script that waits.",
)
HARDWARE = Check(
    "health.hardware",
    "The node has as many GPUs and rail ports as it is expected to, at the expected rate.",
    "Compare `ibstat` with a healthy node's. If it is meant, set health_gpus, health_rails or gpudirect_rate.",
)
LINK = Check(
    "health.link",
    "No rail has lost its link, or counted more than health_errors_per_minute, between the node's recent checks.",
    "Reseat or replace the cable. To see its error rate, run on the node: sudo mlxlink -d DEVICE -c",
)
DRAIN = Check(
    "health.drain",
    "With health_drain, the node can ask its scheduler, and says whether it has drained itself.",
    "Fix what the node's own check reports. It then resumes itself.",
)

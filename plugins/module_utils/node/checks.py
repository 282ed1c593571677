"""What is checked about reading a GPU node."""

from __future__ import annotations

from ..core.findings import Check, apply_command

READABLE = Check(
    "node.readable",
    "The hardware and settings of a GPU node could be read and checked.",
    "Check that become works on the node, that its variables match its hardware, and that dmesg shows no PCI errors.",
)
SAVED = Check(
    "node.saved",
    "The settings that the node keeps for its own check are the declared ones.",
    apply_command("acs,gpudirect,nccl,health"),
)
IMAGE = Check(
    "node.image",
    "A node that boots from an image had the declared settings applied by that image, at this boot.",
    "Put the settings into the image with `railwright image ROOT`, rebuild it, and reboot the node when it is drained.",
)

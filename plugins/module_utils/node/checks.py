"""What is checked about reading a GPU node."""

from __future__ import annotations

from ..core.findings import Check

READABLE = Check(
    "node.readable",
    "The hardware and settings of a GPU node could be read and checked.",
    "Check that become works on the node, that its variables match its hardware, and that dmesg shows no PCI errors.",
)

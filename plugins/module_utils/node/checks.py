"""What is checked about reading a GPU node."""

from __future__ import annotations

from ..core.findings import Check

READABLE = Check(
    "node.readable",
    "Each subject of a GPU node could be read and judged.",
    "Mend what the message names, and run again.",
)

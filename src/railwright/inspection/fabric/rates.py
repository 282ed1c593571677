"""Rates that are wrong whatever a link's peers run at."""

from __future__ import annotations

LAST_RESORT = "A link runs on one lane or at SDR, as links do when they cannot train to more."
# Of four lanes, as ibstat prints it.
SDR_GBPS = 10


def is_last_resort(lanes: int | None, speed: str | None) -> bool:
    """An XDR plane has one lane by design."""
    return speed == "SDR" or (lanes == 1 and speed != "XDR")

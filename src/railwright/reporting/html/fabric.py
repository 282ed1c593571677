"""Where the switches and their links go in the picture of a fabric."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ansible_collections.railwright.fabric.plugins.plugin_utils.records import load

WIDTH = 1100
_MARGIN = 20
_TIER_GAP = 150
# A switch this wide has its name on it. A narrower leaf has it below, and the narrowest only as a tooltip.
_ROOM_FOR_A_NAME = 64
_ROOM_FOR_A_NAME_BELOW = 9
_LETTER = 7
_LETTERS_BELOW = 20


@dataclass
class Switch:
    name: str
    tier: int
    hosts: int = 0
    bad: bool = False
    x: float = 0
    y: float = 0
    width: float = 0

    @property
    def named(self) -> bool:
        return self.width >= _ROOM_FOR_A_NAME

    @property
    def named_below(self) -> bool:
        return self.tier <= 1 and _ROOM_FOR_A_NAME_BELOW <= self.width < _ROOM_FOR_A_NAME

    @property
    def label(self) -> str:
        """The end of a long name, which is where switches differ."""
        room = int(self.width / _LETTER) if self.named else _LETTERS_BELOW
        return self.name if len(self.name) <= room else f"\u2026{self.name[1 - room :]}"


@dataclass(frozen=True)
class Link:
    lower: Switch
    upper: Switch
    cables: int
    bad: int

    @property
    def path(self) -> str:
        edge = -11 if self.upper.y < self.lower.y else 0
        start, end = f"{self.lower.x:.0f} {self.lower.y + edge:.0f}", f"{self.upper.x:.0f} {self.upper.y - edge:.0f}"
        if self.lower.y != self.upper.y:
            return f"M{start}L{end}"
        # Within a tier, as between the groups of a Dragonfly+, a straight line would hide behind the switches.
        return f"M{start}Q{(self.lower.x + self.upper.x) / 2:.0f} {self.lower.y - 90:.0f} {end}"


@dataclass(frozen=True)
class Fabric:
    switches: list[Switch]
    links: list[Link]
    height: float
    partial: bool
    width: int = WIDTH

    @property
    def good_path(self) -> str:
        """One path for all, since ten thousand elements would slow the page."""
        return "".join(link.path for link in self.links if not link.bad)

    @property
    def good_stroke(self) -> str:
        return f"{min(1.0, max(0.04, 120 / max(1, len(self.links)))):.2f}"


def draw_fabric(facts: Mapping[str, Any]) -> Fabric | None:
    picture = facts.get("picture")
    if not picture or not picture["switches"]:
        return None
    switches = load(list[Switch], [{**switch, "tier": switch["tier"] or 0} for switch in picture["switches"]])
    links = [Link(switches[low], switches[high], int(cables), int(bad)) for low, high, cables, bad in picture["links"]]
    tiers: dict[int, list[Switch]] = defaultdict(list)
    for switch in switches:
        tiers[switch.tier].append(switch)
    top = 60 if any(link.lower.tier == link.upper.tier for link in links) else _MARGIN
    for row, tier in enumerate(sorted(tiers, reverse=True)):
        step = (WIDTH - 2 * _MARGIN) / len(tiers[tier])
        for column, switch in enumerate(tiers[tier]):
            switch.x, switch.y = _MARGIN + step * (column + 0.5), top + row * _TIER_GAP
            switch.width = min(step * 0.85, 130)
    bottom = _MARGIN + max(len(switch.label) * _LETTER if switch.named_below else _MARGIN // 2 for switch in switches)
    return Fabric(switches, links, top + (len(tiers) - 1) * _TIER_GAP + bottom, bool(facts.get("partial")))

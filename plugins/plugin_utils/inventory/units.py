"""Folds what is cabled alike into units: the nodes of a rail-optimised pod by their leaves, or pods by their spines."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple


class Unit(NamedTuple):
    switches: frozenset[int]
    members: list[str]


def fold_units(switches_of: Mapping[str, frozenset[int]]) -> list[Unit]:
    """Members that share most of their switches are a unit, so one wrong or missing cable joins or splits none."""
    seen = Counter(switches_of.values())
    units: list[Unit] = []
    owner: dict[int, int] = {}
    place: dict[frozenset[int], int] = {}
    for switches in sorted(seen, key=lambda switches: (-seen[switches], -len(switches), sorted(switches))):
        votes = Counter(owner[switch] for switch in sorted(switches) if switch in owner).most_common(1)
        if votes and votes[0][1] * 2 >= len(switches):
            place[switches] = votes[0][0]
            continue
        own = frozenset(switch for switch in switches if switch not in owner) or switches
        place[switches] = len(units)
        owner.update(dict.fromkeys(own, len(units)))
        units.append(Unit(own, []))
    for member, switches in switches_of.items():
        units[place[switches]].members.append(member)
    return units

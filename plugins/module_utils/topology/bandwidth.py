"""Judges what links carry: each against its peers, and each leaf's hosts against its uplinks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Optional

from .checks import LINK_RATE, OVERSUBSCRIPTION, WHY_SLOW
from .defects import Defect, cable_defect, cable_name, commonest
from .layout import Layout
from .model import End, Link, Node

# A management host or two on a full leaf do not make it oversubscribed.
NOTABLE_OVERSUBSCRIPTION = 1.1


def judge_link_rates(layout: Layout) -> Iterator[Defect]:
    cables = list(layout.topology.cables())
    peer_groups = {end: _peer_groups(layout, end, link) for end, link in cables if link.gbps}
    members: dict[Hashable, list[Link]] = defaultdict(list)
    for end, link in cables:
        for group in peer_groups.get(end, ()):
            members[group].append(link)
    usual = {group: _usual(links) for group, links in members.items() if len(links) > 1}

    for end, link in cables:
        expected = next((usual[group] for group in peer_groups.get(end, ()) if group in usual), link)
        if (link.gbps or 0) < (expected.gbps or 0):
            message = "A link runs below the rate of its peers."
            fix = f"Clean and reseat, or replace, {cable_name(layout.topology, end)}. {WHY_SLOW}"
            yield cable_defect(
                LINK_RATE,
                "fault",
                message,
                layout.topology,
                end,
                expected=expected.rate,
                actual=link.rate,
                named_fix=fix,
            )
    if len(peer_groups) < len(cables):
        message = f"The width or speed of {len(cables) - len(peer_groups)} link(s) is not stated."
        fix = "Use a version of ibnetdiscover that knows the speed of these switches, and save all of its output."
        yield Defect(LINK_RATE("unknown", message, fix=fix))


def _peer_groups(layout: Layout, end: End, link: Link) -> tuple[Hashable, ...]:
    """The groups of cables to compare this one with, closest first. Hardware generations are never mixed."""
    near, far = layout.topology.nodes[end.guid], layout.topology.nodes[link.peer]
    if far.is_switch:
        return (frozenset((layout.tiers.get(node.guid), node.device_id) for node in (near, far)),)
    return (near.guid, far.device_id), ("any switch", near.device_id, far.device_id)


def _usual(links: list[Link]) -> Link:
    gbps = commonest(link.gbps or 0 for link in links)
    return next(link for link in links if link.gbps == gbps)


def oversubscription(layout: Layout, leaf: Node) -> Optional[float]:
    """Host bandwidth over uplink bandwidth, or None where a rate is not stated or there is no uplink."""
    down = [link.gbps or 0 for link in layout.topology.links_to("hca", leaf).values()]
    up = [link.gbps or 0 for link in layout.uplinks(leaf).values()]
    return sum(down) / sum(up) if up and all(down + up) else None


def judge_oversubscription(layout: Layout, declared: Optional[float]) -> Iterator[Defect]:
    for leaf in layout.leaves:
        ratio = oversubscription(layout, leaf)
        if ratio is None:
            if declared:
                yield Defect(OVERSUBSCRIPTION("unknown", "The rates of its links are not known.", host=leaf.name))
        elif round(ratio, 2) > (declared or NOTABLE_OVERSUBSCRIPTION):
            finding = OVERSUBSCRIPTION(
                "fault" if declared else "advice",
                "The hosts of a leaf can send more than its uplinks carry.",
                host=leaf.name,
                expected=f"{declared or 1:g}:1",
                actual=f"{ratio:.2f}:1",
            )
            yield Defect(finding, [(leaf.guid, None)] if declared else [])

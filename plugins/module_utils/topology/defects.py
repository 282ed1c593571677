"""What the cabling judges share: a finding tied to the cables it is about, and the notion of "usual"."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Optional

from ..core.findings import Check, Finding, Status
from .model import End, Topology


class Defect(NamedTuple):
    finding: Finding
    # For the picture, one entry a bad cable: its switch, and the switch at its other end if there is one.
    cables: Sequence[tuple[int, Optional[int]]] = ()


def cable_defect(
    check: Check,
    status: Status,
    message: str,
    topology: Topology,
    end: End,
    *,
    expected: Optional[str] = None,
    actual: Optional[str] = None,
    fix: Optional[str] = None,
) -> Defect:
    """About the cable at one port. It belongs to the node at its end, or else to the switch."""
    far = topology.nodes[end.guid].links[end.port].far_end
    if not topology.nodes[end.guid].is_switch:
        end, far = far, end
    switch, peer = topology.nodes[end.guid], topology.nodes[far.guid]
    finding = check(
        status,
        message,
        subject=f"{topology.port_name(end)} to {topology.port_name(far)}",
        host=peer.identity.host if peer.identity else switch.name,
        expected=expected,
        actual=actual,
        fix=fix,
    )
    return Defect(finding, [(switch.guid, peer.guid if peer.is_switch else None)] if status == "fault" else [])


def commonest(values: Iterable[int]) -> int:
    """The most frequent value, and of equally frequent ones the largest: cables fail, they do not appear."""
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], value), default=0)


def as_designed(counts: Sequence[int]) -> int:
    """The largest count that a quarter of the switches reach, so that a fault shared by most is still one."""
    return sorted(counts, reverse=True)[(len(counts) - 1) // 4] if counts else 0


def ports_text(ports: Sequence[int]) -> str:
    return f"port{'s' if len(ports) > 1 else ''} {', '.join(map(str, sorted(ports)))}"

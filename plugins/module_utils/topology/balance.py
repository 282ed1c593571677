"""Whether traffic is spread over each leaf's uplinks, which is what adaptive routing is for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Optional

from ..core.findings import Status
from .checks import BALANCE
from .counters import SENT, Counters
from .defects import Defect
from .layout import Layout
from .model import End, Node
from .settings import Settings

# PortXmitData counts words of four bytes. Without extended counters it stops at 32 bits, within a second at NDR.
BITS_PER_COUNT = 32
STOPPED = 0xFFFFFFFF
# The two readings of a port are not exactly one interval apart, but no error of timing explains more than this.
IMPOSSIBLE_LOAD = 2
HOTTEST = 3


@dataclass(frozen=True)
class LeafLoad:
    leaf: Node
    # By uplink port, as a share of what the link carries. None where a counter cannot be trusted.
    loads: Optional[dict[int, float]]

    def is_busy(self, settings: Settings) -> bool:
        return bool(self.loads and sum(self.loads.values()) / len(self.loads) >= settings.balance_load)

    @property
    def index(self) -> float:
        return jain_index(list((self.loads or {}).values()))

    def hottest(self, layout: Layout) -> list[str]:
        ranked = sorted((self.loads or {}).items(), key=lambda item: -item[1])[:HOTTEST]
        peers = {port: layout.topology.nodes[self.leaf.links[port].peer].name for port, _ in ranked}
        return [f"port {port} to {peers[port]} at {load:.0%}" for port, load in ranked]


def jain_index(loads: Sequence[float]) -> float:
    """1 when all are equal, and 1/n when one of n has everything."""
    squares = sum(load * load for load in loads)
    return sum(loads) ** 2 / (len(loads) * squares) if squares else 1.0


def measure_loads(layout: Layout, first: Counters, second: Counters) -> list[LeafLoad]:
    """The load of each leaf that has more than one uplink."""
    leaves = [leaf for leaf in layout.leaves if len(layout.uplinks(leaf)) > 1]
    return [LeafLoad(leaf, _uplink_loads(layout, leaf, first, second)) for leaf in leaves]


def _uplink_loads(layout: Layout, leaf: Node, first: Counters, second: Counters) -> Optional[dict[int, float]]:
    loads = {}
    seconds = second.time - first.time
    for port, link in layout.uplinks(leaf).items():
        sent = 0
        for lane in layout.topology.lanes_of(End(leaf.guid, port)):
            before, after = (reading.ports.get(lane, {}).get(SENT) for reading in (first, second))
            if before is None or after is None or after < before or after == STOPPED:
                return None
            sent += after - before
        if not link.gbps or seconds <= 0:
            return None
        loads[port] = sent * BITS_PER_COUNT / seconds / (link.gbps * 1e9)
    return loads if max(loads.values()) < IMPOSSIBLE_LOAD else None


def judge_balance(layout: Layout, leaves: Sequence[LeafLoad], settings: Settings) -> Iterator[Defect]:
    # Where the operator has not asked for this check, a spoilt sample is only advice, and an idle fabric no finding.
    inconclusive: Status = "unknown" if settings.balance else "advice"
    for each in leaves:
        name = each.leaf.name
        if each.loads is None:
            message = "A transmit counter wrapped, was reset or gave no answer during the sample."
            fix = "Stop whatever clears the counters, such as UFM's monitoring. Then sample again."
            yield Defect(BALANCE(inconclusive, message, subject=name, host=name, fix=fix))
        elif each.is_busy(settings) and each.index < settings.balance_minimum:
            finding = BALANCE(
                "fault",
                f"Traffic is uneven over a leaf's uplinks. Busiest: {', '.join(each.hottest(layout))}.",
                subject=name,
                host=name,
                expected=f"Jain's index {settings.balance_minimum:g} or more",
                actual=f"{each.index:.2f}",
            )
            hottest = max(each.loads, key=each.loads.__getitem__)
            yield Defect(finding, [(each.leaf.guid, each.leaf.links[hottest].peer)])
    if settings.balance and not any(each.loads is None or each.is_busy(settings) for each in leaves):
        idle = f"The fabric is idle: no leaf's uplinks carry {settings.balance_load:.0%} of their rate."
        message = idle if leaves else "No leaf has more than one uplink, so there is no balance to measure."
        fix = (
            "Start a job that spans several leaves. Then sample again." if leaves else "Set topology_balance to false."
        )
        yield Defect(BALANCE("unknown", message, fix=fix))

"""What a fabric's size and shape mean for adaptive routing and SHARP. None of it blocks anything."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Optional

from ..core.findings import Finding
from ..firmware.chips import BY_NAME
from .bandwidth import oversubscription
from .checks import ADAPTIVE_ROUTING_GAIN, SHARP_FIT
from .defects import commonest
from .layout import Layout
from .rails import Wiring, is_rail_aligned

SMALL_FABRIC_GPUS = 256
# An NVL72 rack: 18 trays of four GPUs, each GPU with one adapter.
NVL72_TRAYS, NVL72_ADAPTERS = 18, 4
UNEVEN_OVERSUBSCRIPTION = 1.25


def advise(
    layout: Layout, wirings: Sequence[Wiring], service: Collection[int], nvlink_domain: Optional[int]
) -> list[Finding]:
    routing = [ADAPTIVE_ROUTING_GAIN("advice", reason) for reason in _little_gain(layout, wirings, nvlink_domain)]
    return routing + [SHARP_FIT("advice", reason) for reason in _sharp_limits(layout, wirings, service)]


def _little_gain(layout: Layout, wirings: Sequence[Wiring], nvlink_domain: Optional[int]) -> Iterator[str]:
    adapters = len(layout.compute_ports())
    if adapters < SMALL_FABRIC_GPUS:
        yield (
            f"With {adapters} adapters, one for each GPU, this fabric is under about {SMALL_FABRIC_GPUS} GPUs."
            " Few flows cross the spines at that size, so static routes seldom collide."
        )
    if layout.shape != "irregular" and all(len(layout.uplinks(leaf)) <= 1 for leaf in layout.leaves):
        yield "No leaf has more than one path to the others, so adaptive routing has nothing to choose from."
    stays_inside = "sends its traffic over NVLink, and gains nothing from adaptive routing."
    if nvlink_domain:
        yield f"A job that fits in one NVLink domain of {nvlink_domain} GPUs {stays_inside}"
    elif _looks_like_nvl72(layout, wirings):
        yield f"Leaves with 18 four-adapter nodes suggest NVL72 racks. A job inside one such rack {stays_inside}"


def _looks_like_nvl72(layout: Layout, wirings: Sequence[Wiring]) -> bool:
    hosts_per_leaf = Counter(hca.links[port].peer for hca, port in layout.compute_ports())
    adapters = commonest(len(wiring.plugs) for wiring in wirings)
    return adapters == NVL72_ADAPTERS and commonest(hosts_per_leaf.values()) == NVL72_TRAYS


def _sharp_limits(layout: Layout, wirings: Sequence[Wiring], service: Collection[int]) -> Iterator[str]:
    if is_rail_aligned(wirings) is False:
        yield (
            "Most nodes have several adapters on one leaf. NCCL opens a streaming SHARP flow for each rail and a switch"
            " serves only a few at once, so SHARP works best with one rail per leaf."
        )
    ratios = [ratio for leaf in layout.leaves if leaf.guid not in service and (ratio := oversubscription(layout, leaf))]
    if ratios and max(ratios) > UNEVEN_OVERSUBSCRIPTION * max(1, min(ratios)):
        yield (
            f"Oversubscription ranges from {min(ratios):.2f}:1 to {max(ratios):.2f}:1 across the leaves."
            " A reduction waits for its slowest branch, so the worst leaf slows every SHARP tree that uses it."
        )
    quantum = sum(switch.device_id in BY_NAME["quantum"].device_ids for switch in layout.switches)
    if quantum:
        yield (
            f"{quantum} switch(es) are Quantum (HDR), which serves one streaming tree at a time."
            " If two jobs share such a switch, the second runs without streaming SHARP."
        )

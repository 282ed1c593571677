"""Cables in the wrong place or below their rate, switches that are dead or silent, and counters that rise."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from railwright.lab.cabling import recable
from railwright.lab.fabric import Cable, Fabric, hca_name
from railwright.lab.faults import Fault, gpu_nodes
from railwright.lab.hardware.infiniband import write_guids
from railwright.lab.programs.counters import SYMBOL_ERRORS, TRANSMITTED, set_rates

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster

HOT_LOAD, COLD_LOAD = 0.8, 0.05
ERRORS_PER_SECOND = 20
NEW_ADAPTER = 1 << 28


def leaves(lab: Cluster) -> list[str]:
    return [leaf.name for leaf in lab.fabric.of_kind("leaf")]


def spines(lab: Cluster) -> list[str]:
    return [spine.name for spine in lab.fabric.of_kind("spine")]


def leaves_and_nodes(lab: Cluster) -> list[str]:
    return [*leaves(lab), *gpu_nodes(lab)]


def uplinks(fabric: Fabric, leaf: str) -> list[Cable]:
    return [cable for cable in fabric.cables if cable.lower.node == leaf]


def carry(lab: Cluster, leaf: str, loads: dict[int, float]) -> None:
    """Make a leaf's uplink ports count as if they carried these shares of their rate."""
    words = {cable.lower.port: cable.gbps * 1e9 / 32 for cable in uplinks(lab.fabric, leaf)}
    set_rates(lab, leaf, TRANSMITTED, {port: load * words[port] for port, load in loads.items()})


def _swap(lab: Cluster, node: str, *, swapped: bool) -> str:
    fabric, designed = lab.fabric, lab.designed_fabric
    devices = [hca.device for hca in lab.host(node).rails[-2:]]
    ends = [designed.hca_cable(node, device).upper for device in devices]
    for device, end in zip(devices, reversed(ends) if swapped else ends, strict=True):
        fabric.hca_cable(node, device).upper = end
    recable(lab, fabric)
    return f"The cables of {node} {' and '.join(devices)} are {'swapped' if swapped else 'on their own leaves'}."


def _set_width(lab: Cluster, target: str, *, width: int) -> str:
    fabric = lab.fabric
    in_node = target in lab.hosts
    cable = fabric.hca_cable(target, lab.host(target).rails[1].device) if in_node else uplinks(fabric, target)[-1]
    cable.width = width
    recable(lab, fabric)
    return f"The link from {cable.upper.node} port {cable.upper.port} to {target} is {width}x wide."


def _replace_adapter(lab: Cluster, node: str, *, is_new: bool) -> str:
    fabric, hca = lab.fabric, lab.host(node).rails[2]
    adapter = fabric.nodes[hca_name(node, hca.device)]
    adapter.guid = hca.guid | NEW_ADAPTER * is_new
    write_guids(lab.path(node, f"/sys/class/infiniband/{hca.device}"), adapter)
    recable(lab, fabric)
    return f"{node} {hca.device} is {'a new adapter, with a GUID of its own' if is_new else 'the old adapter again'}."


def _power(lab: Cluster, spine: str, *, on: bool) -> str:
    fabric = lab.fabric
    for cable in fabric.cables_of(spine):
        if fabric.nodes[cable.lower.node].is_switch:
            cable.up = on
    recable(lab, fabric)
    return f"{spine} is {'back' if on else 'dead, with all its links down'}."


def _silence(lab: Cluster, spine: str, *, silent: bool) -> str:
    lab.console(f'Error "{spine}" {100 if silent else 0}')
    return f"{spine} {'keeps its links but answers no query' if silent else 'answers again'}."


def _skew(lab: Cluster, leaf: str) -> str:
    hot, *cold = (cable.lower.port for cable in uplinks(lab.fabric, leaf))
    carry(lab, leaf, {hot: HOT_LOAD, **dict.fromkeys(cold, COLD_LOAD)})
    return f"The counters of {leaf} show most of its traffic on port {hot}. `railwright drift --deep` samples them."


def _stop_traffic(lab: Cluster, leaf: str) -> str:
    carry(lab, leaf, {})
    return f"{leaf} is idle."


def _count_errors(lab: Cluster, leaf: str, *, rising: bool) -> str:
    port = uplinks(lab.fabric, leaf)[1].lower.port
    set_rates(lab, leaf, SYMBOL_ERRORS, {port: ERRORS_PER_SECOND} if rising else {})
    if not rising:
        lab.console(f'PerformanceSet "{leaf}"[{port}] {SYMBOL_ERRORS}=0')
    return f"{leaf} port {port} {'counts symbol errors' if rising else 'has a new cable, and its counter is cleared'}."


FAULTS = (
    Fault(
        "swapped-cable",
        "The cables of a node's last two rails change places",
        partial(_swap, swapped=True),
        partial(_swap, swapped=False),
    ),
    Fault(
        "degraded-link",
        "A leaf's last uplink, or a node's second rail, runs on one lane of four",
        partial(_set_width, width=1),
        partial(_set_width, width=4),
        leaves_and_nodes,
    ),
    Fault(
        "new-hca",
        "A node's third adapter is replaced",
        partial(_replace_adapter, is_new=True),
        partial(_replace_adapter, is_new=False),
    ),
    Fault("dead-spine", "A spine loses power", partial(_power, on=False), partial(_power, on=True), spines),
    Fault(
        "silent-spine",
        "A spine stops answering queries, so discovery times out in part",
        partial(_silence, silent=True),
        partial(_silence, silent=False),
        spines,
    ),
    Fault("skewed-counters", "A leaf's counters show most traffic on one uplink", _skew, _stop_traffic, leaves),
    Fault(
        "rising-errors",
        "A leaf's second uplink counts symbol errors",
        partial(_count_errors, rising=True),
        partial(_count_errors, rising=False),
        leaves,
    ),
)

"""A cut cable."""

from __future__ import annotations

from typing import TYPE_CHECKING

from railwright.lab.cabling import recable
from railwright.lab.faults import Fault, gpu_nodes

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster


def nodes_and_leaves(lab: Cluster) -> list[str]:
    return [*gpu_nodes(lab), *(leaf.name for leaf in lab.fabric.of_kind("leaf"))]


def _plug(lab: Cluster, target: str, *, up: bool) -> str:
    fabric = lab.fabric
    if target in lab.hosts:
        cable = fabric.hca_cable(target, lab.host(target).rails[0].device)
        near = fabric.nodes[cable.lower.node].description
    else:
        cable = next(cable for cable in fabric.cables if cable.lower.node == target)
        near = f"{target} port {cable.lower.port}"
    cable.up = up
    recable(lab, fabric)
    return f"The cable from {near} to {cable.upper.node} port {cable.upper.port} is {'connected' if up else 'cut'}."


FAULTS = (
    Fault(
        "cut-cable",
        "The cable of a node's first rail is cut, or a leaf's first uplink",
        lambda lab, target: _plug(lab, target, up=False),
        lambda lab, target: _plug(lab, target, up=True),
        nodes_and_leaves,
    ),
)

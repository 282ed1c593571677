"""A topology from a list of ports, each with the port at the far end of its cable."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ansible_collections.railwright.fabric.plugins.module_utils.topology.ibnetdiscover import complete_links
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import LANE_GBPS, Link, Node, Topology

_FEWEST_PORTS = 3


class Plug(NamedTuple):
    node: Node
    port: int
    lid: int = 0


class Cable(NamedTuple):
    """As one end lists it."""

    near: Plug
    far: Plug
    width: int | None
    speed: str | None


def assemble(cables: Iterable[Cable], unreadable: int) -> Topology:
    """These lists have no end mark. But a whole one has each cable twice, once from each end."""
    topology = Topology()
    for near, far, width, speed in cables:
        node, peer = _add(topology, near), _add(topology, far)
        rate = (width, speed) if width and speed in LANE_GBPS else (None, None)
        if node is peer and near.port == far.port:
            unreadable += 1
        else:
            node.links[near.port] = Link(peer.guid, far.port, *rate)
    if one_sided := complete_links(topology):
        topology.gaps.append(f"{one_sided} cable(s) are listed at one end only")
    if unreadable:
        topology.gaps.append(f"{unreadable} line(s) could not be read")
    if not topology.nodes:
        topology.gaps.append("no cable is listed")
    if any(link.speed == "XDR" and not topology.nodes[end.guid].system_guid for end, link in topology.cables()):
        topology.gaps.append("this list does not tell which planes make one cable, as plain ibnetdiscover does")
    return topology


def filtered_switches(listed: Iterable[Plug]) -> list[str]:
    """The tools list every port of a switch, cabled or not. A grep for a host leaves its cables looking whole."""
    ports = Counter(plug.node.guid for plug in listed if plug.node.is_switch)
    few = sum(count < _FEWEST_PORTS for count in ports.values())
    return [f"only a port or two of {few} switch(es) are listed"] if few else []


def _add(topology: Topology, plug: Plug) -> Node:
    node = topology.nodes.setdefault(plug.node.guid, plug.node)
    node.port_count = max(node.port_count, plug.port)
    own = 0 if node.is_switch else plug.port
    node.lids[own] = plug.lid or node.lids.get(own, 0)
    node.port_guids[own] = node.guid
    return node

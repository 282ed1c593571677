"""Writes a topology as ibnetdiscover would, in an order that stays the same from one discovery to the next."""

from __future__ import annotations

from collections.abc import Iterator

from .model import Link, Node, Topology

_WORDS = {"switch": ("S", "Switch", "switchguid"), "router": ("R", "Rt", "rtguid")}
_ADAPTER = ("H", "Ca", "caguid")


def node_id(node: Node) -> str:
    return f"{_WORDS.get(node.kind, _ADAPTER)[0]}-{node.guid:016x}"


def format_topology(topology: Topology) -> str:
    nodes = sorted(topology.nodes.values(), key=lambda node: (not node.is_switch, node.guid))
    return "".join(f"{line}\n" for node in nodes for line in _record(topology, node))


def _record(topology: Topology, node: Node) -> Iterator[str]:
    _, word, guid_key = _WORDS.get(node.kind, _ADAPTER)
    yield f"\nvendid={node.vendor_id:#x}\ndevid={node.device_id:#x}"
    if node.system_guid:
        yield f"sysimgguid={node.system_guid:#x}"
    yield f"{guid_key}={node.guid:#x}"
    address = f" enhanced port 0 lid {node.lid or 0} lmc 0" if node.is_switch else ""
    yield f'{word}\t{node.port_count} "{node_id(node)}"\t\t# "{node.description}"{address}'
    for port, link in sorted(node.links.items()):
        yield _port_line(node, port, link, topology.nodes[link.peer])


def _port_line(node: Node, port: int, link: Link, peer: Node) -> str:
    own = "" if node.is_switch else f"lid {node.lids.get(port, 0)} lmc 0 "
    peer_lid = peer.lids.get(0 if peer.is_switch else link.peer_port, 0)
    rate = link.rate if link.gbps else "??x???"
    ends = f'[{port}]{_port_guid(node, port)}\t"{node_id(peer)}"[{link.peer_port}]{_port_guid(peer, link.peer_port)}'
    return f'{ends}\t\t# {own}"{peer.description}" lid {peer_lid} {rate}'


def _port_guid(node: Node, port: int) -> str:
    return f"({node.port_guids[port]:x}) " if not node.is_switch and port in node.port_guids else ""

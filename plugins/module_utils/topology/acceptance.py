"""Takes some hosts' and switches' cables into the baseline, and leaves the rest of it as it was."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Optional

from ..core.errors import InputError
from ..core.findings import Finding
from ..core.values import format_guid
from .baseline import Baseline
from .checks import ACCEPT, BASELINE
from .counters import Counters
from .model import End, Node, Topology
from .planes import as_cabled


def named(topology: Topology, name: str) -> set[int]:
    """The chips of a switch, or the adapters of a host. A GUID names either."""
    return {node.guid for node in topology.nodes.values() if _is_named(node, name.strip().lower())}


def with_predecessors(
    accepted: Topology, now: Topology, devices: Collection[int], names: Optional[Collection[str]] = None
) -> set[int]:
    """With the adapters that these have replaced: gone from the fabric, and from their host or their nameless port.

    `names` are their host's, where those are known better than by the descriptions, which may be another host's.
    """
    present = [now.nodes[guid] for guid in devices if guid in now.nodes and not now.nodes[guid].is_switch]
    hosts = set(map(_short, names or [node.identity.host for node in present if node.identity]))
    sockets = {link.far_end for node in present for link in node.links.values()}

    def is_replaced(old: Node) -> bool:
        if old.identity:
            return _short(old.identity.host) in hosts
        return any(link.far_end in sockets for link in old.links.values())

    return {*devices, *(old.guid for old in accepted.hcas if old.guid not in now.nodes and is_replaced(old))}


def accept(accepted: Baseline, now: Baseline, devices: Collection[int]) -> Baseline:
    """Raises InputError where that would also drop the cable of a device that is not among them."""
    old, new = accepted.topology, now.topology
    nodes = {
        guid: replace(node, links={port: link for port, link in node.links.items() if link.peer not in devices})
        for guid, node in old.nodes.items()
        if guid not in devices
    }
    taken = [new.nodes[guid] for guid in sorted(devices) if guid in new.nodes]
    nodes.update({node.guid: node for node in taken})
    ends: set[End] = set()
    for node in taken:
        for port, link in node.links.items():
            ends |= {End(node.guid, port), link.far_end}
            if link.peer in devices:
                continue
            peer = nodes.setdefault(link.peer, replace(new.nodes[link.peer], links={}))
            if other := peer.links.get(link.peer_port):
                raise InputError(
                    f"{new.port_name(End(node.guid, port))} is on {new.port_name(link.far_end)}, where the baseline has"
                    f" {old.port_name(other.far_end)}. Put the cables back, or accept both devices."
                )
            peer.links[link.peer_port] = new.nodes[link.peer].links[link.peer_port]
    cabled = {guid: node for guid, node in nodes.items() if node.links}
    return Baseline(Topology(cabled), _counters(accepted.counters, now.counters, ends))


def judge_new_cables(accepted: Topology, now: Topology, adapters: Collection[int]) -> Iterator[Finding]:
    """What a host has lost, and a switch that is new, are for a person to accept."""
    accepted, now = as_cabled(accepted), as_cabled(now)
    before, after = (
        {link.far_end: link for guid in adapters if guid in each.nodes for link in each.nodes[guid].links.values()}
        for each in (accepted, now)
    )
    fix = f"Fix that. If it is meant, accept it: {ACCEPT} -e topology_accept=NAME"
    if len(after) < len(before):
        lacking = ", ".join(accepted.port_name(end) for end in before if end not in after)
        yield BASELINE("fault", "The node has fewer cables than in the baseline.", subject=lacking, fix=fix)
    # Cables that have moved are matched with the vacated ones by rate, the fastest first.
    vacated = sorted((link.gbps or 0 for end, link in before.items() if end not in after), reverse=True)
    moved = sorted((end for end in after if end not in before), key=lambda end: -(after[end].gbps or 0))
    rates = {**{end: link.gbps or 0 for end, link in before.items()}, **dict(zip(moved, vacated))}
    for end, link in after.items():
        if end.guid not in accepted.nodes:
            message = "The node is cabled to a switch that the baseline lacks."
            yield BASELINE("fault", message, subject=now.nodes[end.guid].name, fix=fix)
        elif link.gbps and link.gbps < rates.get(end, 0):
            yield BASELINE("fault", "A link is slower than in the baseline.", subject=now.port_name(end), fix=fix)


def _counters(accepted: Optional[Counters], now: Optional[Counters], ends: Collection[End]) -> Optional[Counters]:
    if accepted is None or now is None:
        return accepted
    kept = {end: values for end, values in accepted.ports.items() if end not in ends}
    return Counters({**kept, **{end: values for end, values in now.ports.items() if end in ends}}, accepted.time)


def _is_named(node: Node, name: str) -> bool:
    if name in map(format_guid, (node.guid, *node.port_guids.values())):
        return True
    if node.is_switch:  # Either name may lack the domain. But leaf.su1 is not leaf.su2.
        return any(
            name in (own, _short(own)) or own == _short(name) for own in map(str.lower, (node.name, node.box_name))
        )
    return node.identity is not None and _short(node.identity.host) == _short(name)


def _short(name: str) -> str:
    return name.strip().partition(".")[0].lower()

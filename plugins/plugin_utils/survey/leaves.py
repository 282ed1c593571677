"""Which leaves each node of the inventory is cabled to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..inventory.hostnames import short_name


class LeafPort(NamedTuple):
    guid: str
    leaf: int
    # The host that its adapter's description names.
    host: str | None


@dataclass
class NodeIdentity:
    # What its adapters may call it, beside its inventory name.
    aliases: list[str] = field(default_factory=list)
    # Both are empty for a node that was not read.
    port_guids: list[str] = field(default_factory=list)
    rail_guids: list[str] = field(default_factory=list)


def identity_of(node_facts: Mapping[str, Any], scheduler_name: str | None) -> NodeIdentity:
    return NodeIdentity(
        aliases=[name for name in (node_facts.get("hostname"), scheduler_name) if name],
        port_guids=list(node_facts.get("port_guids", ())),
        rail_guids=[rail["port_guid"] for rail in node_facts.get("rails", ()) if rail.get("port_guid")],
    )


def leaves_of_nodes(ports: Sequence[LeafPort], nodes: Mapping[str, NodeIdentity]) -> dict[str, frozenset[int]]:
    """By GUID, or else by name. A node that is on no leaf is left out."""
    leaf_of = {port.guid: port.leaf for port in ports}
    claimed = {guid for node in nodes.values() for guid in node.port_guids}
    # A name proves nothing against a node whose own GUIDs were read: an image may be cloned with it.
    unread = {name for name, node in nodes.items() if not node.port_guids}
    by_short = {
        **_unambiguous((alias, name) for name, node in nodes.items() for alias in node.aliases),
        **_unambiguous((name, name) for name in nodes),
    }
    leaves: dict[str, set[int]] = defaultdict(set)
    for name, node in nodes.items():
        # A storage adapter may be on leaves that all units share.
        guids = leaf_of.keys() & node.rail_guids or leaf_of.keys() & node.port_guids
        leaves[name].update(leaf_of[guid] for guid in guids)
    for port in ports if unread else ():
        if port.host and port.guid not in claimed:
            owner = port.host if port.host in nodes else by_short.get(short_name(port.host))
            if owner in unread:
                leaves[owner].add(port.leaf)
    return {name: frozenset(own) for name, own in leaves.items() if own}


def _unambiguous(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    owners: dict[str, set[str]] = defaultdict(set)
    for alias, name in pairs:
        owners[short_name(alias)].add(name)
    return {alias: min(names) for alias, names in owners.items() if len(names) == 1}

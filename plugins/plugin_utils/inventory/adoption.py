"""The inventory that a fabric's topology implies, for `railwright init` and the inventory plugin."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...module_utils.core.errors import InputError
from ...module_utils.core.values import format_guid, natural_order
from ...module_utils.topology.defects import commonest
from ...module_utils.topology.layout import lay_out
from ...module_utils.topology.model import MANAGEMENT_PORTS, Node, Topology
from .units import fold_units

PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")


class Unnamed(NamedTuple):
    guid: str
    cabled_to: str
    description: str


@dataclass(frozen=True)
class Adoption:
    # Each GPU node with its rack.
    racks: dict[str, str]
    # The GPU nodes whose rack is named after a leaf, since no pattern gave one.
    racked_by_leaves: list[str]
    # Named hosts with too few adapters to be GPU nodes: subnet managers, storage, logins.
    other_hosts: list[str]
    managed_switches: list[str]
    unnamed: list[Unnamed]
    root_guids: list[str]


def adopt(discovered: Topology, rack_pattern: str | None = None, subnet_managers: Sequence[str] = ()) -> Adoption:
    layout = lay_out(discovered)
    topology = layout.topology
    if topology.partial:
        raise InputError(f"The topology may be only part of the fabric: {topology.gaps[0]}. Save a whole one.")
    pattern = _compiled(rack_pattern) if rack_pattern else None
    switches_of: dict[str, list[int]] = defaultdict(list)
    for hca in topology.hcas:
        if hca.identity:
            switches_of[hca.identity.host] += [link.peer for link in hca.links.values()]
    hosts = sorted(switches_of.keys() - set(subnet_managers), key=natural_order)
    usual = commonest(len(switches_of[host]) for host in hosts for _ in switches_of[host])
    nodes = [host for host in hosts if len(switches_of[host]) >= min(usual, MANAGEMENT_PORTS + 1)]

    by_name = {host: rack for host in nodes if pattern and (rack := _rack_in(host, pattern))}
    if pattern and nodes and not by_name:
        raise InputError(f"The rack pattern {rack_pattern!r} matches no GPU node, such as {nodes[0]}.")
    by_leaves = _racks_by_leaves(topology, {host: frozenset(switches_of[host]) for host in nodes})
    return Adoption(
        racks={host: by_name.get(host) or by_leaves[host] for host in nodes},
        racked_by_leaves=[host for host in nodes if host not in by_name],
        other_hosts=[host for host in hosts if host not in by_leaves],
        managed_switches=_managed_switches(topology),
        unnamed=sorted(
            (_unnamed(topology, hca) for hca in topology.hcas if not hca.identity),
            key=lambda each: natural_order(each.cabled_to),
        ),
        root_guids=[format_guid(guid) for guid in layout.root_guids()],
    )


def _compiled(rack_pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(rack_pattern)
    except (re.error, OverflowError) as error:
        raise InputError(f"The rack pattern {rack_pattern!r} is not a regular expression: {error}.") from None


def _rack_in(host: str, pattern: re.Pattern[str]) -> str | None:
    """The group named "rack", or else the first group, or else all that matched."""
    match = pattern.search(host)
    return match["rack" if "rack" in pattern.groupindex else min(pattern.groups, 1)] if match else None


def _racks_by_leaves(topology: Topology, leaves_of: Mapping[str, frozenset[int]]) -> dict[str, str]:
    racks: dict[str, list[str]] = {}
    for unit in fold_units(leaves_of):
        leaves = (topology.nodes[leaf] for leaf in unit.switches)
        first = min(leaves, key=lambda leaf: (natural_order(leaf.name), leaf.guid))
        usable = PLAIN_NAME.fullmatch(first.name) and first.name not in racks
        racks.setdefault(first.name if usable else format_guid(first.guid), []).extend(unit.members)
    return {host: rack for rack, hosts in racks.items() for host in hosts}


def _managed_switches(topology: Topology) -> list[str]:
    """A director's boards share one name."""
    names = (switch.box_name for switch in topology.switches if switch.description.startswith("MF0;"))
    return list(dict.fromkeys(filter(PLAIN_NAME.fullmatch, names)))


def _unnamed(topology: Topology, hca: Node) -> Unnamed:
    places = ", ".join(topology.port_name(link.far_end) for link in hca.links.values())
    return Unnamed(format_guid(hca.guid), places, hca.description)

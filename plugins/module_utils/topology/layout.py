"""The role of each switch, derived from the cabling alone: tiers, groups and the fabric's shape."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from .model import End, Link, Node, Topology
from .planes import as_cabled

Shape = Literal["single-switch", "fat-tree", "dragonfly+", "irregular"]
Neighbours = Mapping[int, frozenset[int]]

LEAF, SPINE, CORE = 1, 2, 3
# Management hosts are often cabled to a spine. OpenSM allows for as many (max_cas_on_spine).
HOSTS_ON_A_SPINE = 2
# A tree with more of its cables than this inside one tier is not a miscabled tree, but something else.
STRAY_SHARE = 0.1


@dataclass(frozen=True)
class Layout:
    # As it is cabled, with planes joined.
    topology: Topology
    # By switch GUID.
    tiers: dict[int, int]

    @property
    def levels(self) -> int:
        return max(self.tiers.values(), default=0)

    @cached_property
    def switches(self) -> list[Node]:
        return self.topology.switches

    def tier(self, tier: int) -> list[Node]:
        return [switch for switch in self.switches if self.tiers[switch.guid] == tier]

    @property
    def leaves(self) -> list[Node]:
        return self.tier(LEAF)

    def uplinks(self, switch: Node) -> dict[int, Link]:
        return self._links(switch, 1)

    def downlinks(self, switch: Node) -> dict[int, Link]:
        """To the switches of the tier below. Hosts are not among them."""
        return self._links(switch, -1)

    def sidelinks(self, switch: Node) -> dict[int, Link]:
        return self._links(switch, 0)

    def _links(self, switch: Node, step: int) -> dict[int, Link]:
        wanted = self.tiers[switch.guid] + step
        return {port: link for port, link in switch.links.items() if self.tiers.get(link.peer) == wanted}

    @cached_property
    def groups(self) -> dict[int, int]:
        """For each leaf and spine the number, from 1, of its pod or Dragonfly+ group."""
        groups: dict[int, int] = {}
        count = 0
        for first in self.leaves:
            if first.guid in groups:
                continue
            count += 1
            groups[first.guid], waiting = count, [first]
            while waiting:
                switch = waiting.pop()
                links = self.uplinks(switch) if self.tiers[switch.guid] == LEAF else self.downlinks(switch)
                for peer in {link.peer for link in links.values()} - groups.keys():
                    groups[peer] = count
                    waiting.append(self.topology.nodes[peer])
        return groups

    def joins_groups(self, switch: int, peer: int) -> bool:
        """Whether a cable within a tier runs between the spines of two groups, as Dragonfly+ has them."""
        return self.tiers[switch] == SPINE and self.groups.get(switch) != self.groups.get(peer)

    @cached_property
    def shape(self) -> Shape:
        if len(self.tiers) == 1:
            return "single-switch"
        if self.levels < SPINE:
            return "irregular"
        sideways = [(switch.guid, link.peer) for switch in self.switches for link in self.sidelinks(switch).values()]
        between_groups = sum(self.joins_groups(one, other) for one, other in sideways)
        if self.levels == SPINE and between_groups * 2 > len(sideways):
            return "dragonfly+"
        upward = sum(len(self.uplinks(switch)) for switch in self.switches)
        return "fat-tree" if len(sideways) / 2 <= max(1, STRAY_SHARE * upward) else "irregular"

    def root_guids(self) -> list[int]:
        """For root_guid_file: every chip of the top tier. Empty where the fabric has none."""
        if self.shape == "irregular":
            return []
        reach = {top.guid: len({link.peer for link in self.downlinks(top).values()}) for top in self.tier(self.levels)}
        # A spare switch that is cabled to only one other is not a root: updn would route nothing through it.
        roots = [guid for guid, below in reach.items() if below > 1 or max(reach.values()) <= 1]
        return sorted(chip for guid in roots for chip in self.topology.nodes[guid].chips or (guid,))

    def compute_ports(self) -> list[tuple[Node, int]]:
        """The HCA ports on leaves. ftree refuses a fabric with compute nodes on any other tier."""
        return [
            (hca, port)
            for hca in self.topology.hcas
            for port, link in hca.links.items()
            if self.tiers.get(link.peer) == LEAF
        ]

    def compute_port_guids(self) -> list[int]:
        """For cn_guid_file."""
        planes = (
            (hca, end) for hca, port in self.compute_ports() for end in self.topology.lanes_of(End(hca.guid, port))
        )
        return sorted({hca.port_guids[end.port] for hca, end in planes if end.port in hca.port_guids})


def lay_out(discovered: Topology) -> Layout:
    topology = as_cabled(discovered)
    switches = topology.of_kind("switch")
    hosts = {switch.guid: len(topology.links_to("hca", switch)) for switch in switches}
    neighbours = {
        switch.guid: frozenset(link.peer for link in topology.links_to("switch", switch).values()) - {switch.guid}
        for switch in switches
    }
    leaves = _evident_leaves(hosts, neighbours)
    spine_boards = {switch.guid for switch in switches if (switch.board or "").startswith("S")}
    leaves |= _idle_leaves(leaves, neighbours) - spine_boards
    depths = _depths(leaves, neighbours)
    # Beyond the core a search runs down again, into a pod whose hosts are all off.
    beyond = _depths([guid for guid, depth in depths.items() if depth > CORE + 1], neighbours)
    tiers = {guid: beyond[guid] if beyond.get(guid, CORE) < CORE else depths.get(guid, LEAF) for guid in hosts}
    return Layout(topology, tiers)


def _evident_leaves(hosts: Mapping[int, int], neighbours: Neighbours) -> set[int]:
    most = max(hosts.values(), default=0)

    def is_leaf(guid: int) -> bool:
        count = hosts[guid]
        busier = sum(hosts[peer] >= 2 * count for peer in neighbours[guid])
        above_leaves = busier > 1 and busier * 3 >= len(neighbours[guid])
        return count > 0 and (count > HOSTS_ON_A_SPINE or 2 * count >= most) and not above_leaves

    return set(filter(is_leaf, hosts))


def _idle_leaves(leaves: set[int], neighbours: Neighbours) -> set[int]:
    """Switches with few or no hosts, cabled to one leaf's spines. A core reaches the spines of several pods."""
    spine_sets = {neighbours[leaf] for leaf in leaves}
    return {
        guid
        for guid, depth in _depths(leaves, neighbours).items()
        if depth == CORE
        and any(3 * len(neighbours[guid] & spines) > 2 * len(neighbours[guid]) for spines in spine_sets)
    }


def _depths(start: Iterable[int], neighbours: Neighbours) -> dict[int, int]:
    depths: dict[int, int] = {}
    frontier, depth = set(start), LEAF
    while frontier:
        depths.update(dict.fromkeys(frontier, depth))
        frontier = {peer for guid in frontier for peer in neighbours[guid] if peer not in depths}
        depth += 1
    return depths

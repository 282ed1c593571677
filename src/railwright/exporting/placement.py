"""Puts each GPU node in exactly one group of leaves, and each group in a pod."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import format_guid, natural_order
from ansible_collections.railwright.fabric.plugins.module_utils.topology.baseline import parse_baseline
from ansible_collections.railwright.fabric.plugins.module_utils.topology.layout import Layout, lay_out
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import Topology, name_stem
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.adoption import adopt
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.hostnames import short_name
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.racks import rack_identity
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.units import Unit, fold_units
from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import counted
from ansible_collections.railwright.fabric.plugins.plugin_utils.survey.cluster import Cluster, Member
from ansible_collections.railwright.fabric.plugins.plugin_utils.survey.leaves import (
    LeafPort,
    NodeIdentity,
    leaves_of_nodes,
)

from .names import EntryNames, Scheduler, listed, members_under, node_names

# The entries that stand for no switch.
ROOT, OTHERS = "fabric", "other-nodes"


@dataclass
class Group:
    name: str
    nodes: list[str]
    # None where it has no spines, or they are not known.
    pod: str | None = None


@dataclass
class Placement:
    """With the scheduler's names for nodes. The groups of a pod are next to each other."""

    groups: list[Group]
    racks: dict[str, str | None]
    notes: list[str] = field(default_factory=list)


def cluster_in(fabric: Topology) -> tuple[Cluster, list[str]]:
    """For a dump without an inventory: the GPU nodes that it names, and notes on what that leaves out."""
    adoption = adopt(fabric)
    if not adoption.racks:
        raise InputError(
            "No adapter in the topology names its host. Start rdma-ndd on the nodes and save it again, or leave out "
            "--topology, so that the nodes are found by their GUIDs."
        )
    # A GPU node that has lost most of its links is still named like the others.
    stems = {name_stem(host) for host in adoption.racks}
    nodes = [*adoption.racks, *(host for host in adoption.other_hosts if name_stem(host) in stems)]
    notes = ["A dump lacks the nodes that are down. To keep them, add the inventory with -i."]
    if others := [host for host in adoption.other_hosts if name_stem(host) not in stems]:
        notes.append(f"Left out, with too few adapters for GPU nodes: {listed(others)}.")
    if adoption.unnamed:
        notes.append(
            f"Left out: {counted(len(adoption.unnamed), 'adapter')} with no host name. "
            "Without --topology, their nodes are found by their GUIDs."
        )
    return Cluster({host: Member() for host in nodes}), notes


def place(fabric: Topology, cluster: Cluster, scheduler: Scheduler) -> Placement:
    """All GPU nodes are placed, and then the other scheduler's are dropped, since rack mates may be among those."""
    if fabric.partial:
        raise InputError(f"The topology may be only part of the fabric: {fabric.gaps[0]}. Save a whole one.")
    ours, notes = members_under(scheduler, cluster.members)
    names = node_names(scheduler, ours)
    identities = {name: member.identity for name, member in cluster.members.items()}
    layouts = [lay_out(fabric)]
    found = leaves_of_nodes(_ports(layouts[0]), identities)
    accepted: dict[str, frozenset[int]] = {}
    if cluster.baseline is not None and len(found) < len(identities):
        layouts.append(lay_out(_accepted(cluster.baseline)))
        accepted = leaves_of_nodes(_ports(layouts[1]), identities)
    cabled = accepted | found
    if not cabled:
        raise InputError(
            "No GPU node of the inventory is on this fabric by its name. Check that both are of one cluster. If the "
            "adapters have other names, leave out --topology, so that the nodes are found by their GUIDs."
        )
    entry_names = EntryNames(ROOT, OTHERS)
    groups = _groups(fold_units(cabled), layouts, entry_names)
    racks = {name: member.rack and rack_identity(member.rack) for name, member in cluster.members.items()}
    unplaced = _add_to_rack_mates(groups, racks)
    groups += [Group(entry_names.take(f"unplaced-{rack or ''}", "rack"), nodes) for rack, nodes in unplaced.items()]

    alone = {node for nodes in unplaced.values() for node in nodes}
    for how, nodes in (
        ("placed as in the cabling baseline", accepted.keys() - found.keys()),
        ("placed with most of their rack", racks.keys() - cabled.keys() - alone),
        ("kept in an entry named unplaced-RACK, since their rack is not either", alone),
    ):
        notes += [f"Not on the fabric, and {how}: {listed(own)}."] if (own := list(nodes & ours.keys())) else []
    notes += _strangers(fabric, layouts[0], identities)
    groups = [replace(group, nodes=[names[node] for node in group.nodes if node in ours]) for group in groups]
    return Placement([group for group in groups if group.nodes], {names[n]: ours[n].rack for n in ours}, notes)


def _accepted(baseline: str) -> Topology:
    try:
        return parse_baseline(baseline.split("\n")).topology
    except InputError as error:
        raise InputError(
            f"The cabling baseline is needed for nodes that are down, and cannot be used. {error} "
            "Restore it, or remove it to place them by their racks."
        ) from error


def _ports(layout: Layout) -> list[LeafPort]:
    return [
        LeafPort(format_guid(hca.port_guids.get(port, 0)), hca.links[port].peer, hca.identity and hca.identity.host)
        for hca, port in layout.compute_ports()
    ]


def _groups(units: Sequence[Unit], layouts: Sequence[Layout], entry_names: EntryNames) -> list[Group]:
    """The first of the `layouts` that has a switch decides on its name and its uplinks."""
    switches = {switch.guid: (switch, layout) for layout in reversed(layouts) for switch in layout.switches}

    def first(unit: Unit) -> str:
        return min((switches[guid][0].name for guid in unit.switches), key=natural_order)

    def spines(unit: Unit) -> frozenset[int]:
        leaves = (switches[guid] for guid in unit.switches)
        return frozenset(link.peer for leaf, layout in leaves for link in layout.uplinks(leaf).values())

    def named(units: Sequence[Unit], kind: str) -> dict[str, Unit]:
        ordered = sorted(units, key=lambda unit: (natural_order(first(unit)), min(unit.switches)))
        return {entry_names.take(first(unit), kind): unit for unit in ordered}

    leaves = named(units, "leaf")
    above = {name: spines(unit) for name, unit in leaves.items()}
    pods = named(fold_units({name: own for name, own in above.items() if own}), "spine")
    in_pods = [Group(name, leaves[name].members, pod) for pod, unit in pods.items() for name in unit.members]
    return in_pods + [Group(name, leaves[name].members) for name, own in above.items() if not own]


def _add_to_rack_mates(groups: Sequence[Group], racks: Mapping[str, str | None]) -> dict[str | None, list[str]]:
    """Returns the nodes that have no rack mate in any group, by rack."""
    homes: dict[str | None, Counter[int]] = defaultdict(Counter)
    placed = {node: index for index, group in enumerate(groups) for node in group.nodes}
    for node, index in placed.items():
        homes[racks[node]][index] += 1
    unplaced: dict[str | None, list[str]] = defaultdict(list)
    for node in sorted(racks.keys() - placed.keys(), key=natural_order):
        rack = racks[node]
        home = groups[homes[rack].most_common(1)[0][0]].nodes if rack and rack in homes else unplaced[rack]
        home.append(node)
    return unplaced


def _strangers(fabric: Topology, layout: Layout, identities: Mapping[str, NodeIdentity]) -> Iterator[str]:
    guids = {guid for identity in identities.values() for guid in identity.port_guids}
    known = {short_name(alias) for name, identity in identities.items() for alias in (name, *identity.aliases)}
    known |= {short_name(port.host) for port in _ports(layout) if port.host and port.guid in guids}
    if strangers := [host for host in adopt(fabric).racks if short_name(host) not in known]:
        yield f"Left out, since the inventory does not have them as GPU nodes: {listed(strangers)}."

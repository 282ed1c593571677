"""Compares the topology that slurmctld has loaded with the cabling. It gives advice, and never more."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ...module_utils.core.findings import Finding
from ...module_utils.core.values import natural_order
from ..inventory.hostnames import expand, fold, hosts_by, split_list
from ..inventory.units import fold_units
from ..plaintext import counted, first_few, shortened
from ..subjects.surveyed import SurveyedHost, facts_about
from .checks import SLURM_TOPOLOGY
from .leaves import LeafPort, identity_of, leaves_of_nodes

Hosts = Mapping[str, SurveyedHost]

_ENTRY = re.compile(r"^(SwitchName|BlockName)=(\S+)(.*)", re.MULTILINE)
_NODES = re.compile(r" Nodes=(\S+)")
_FIX_BLOCKS = SLURM_TOPOLOGY.fix.replace("slurm-tree", "slurm-block")


class Entry(NamedTuple):
    """A line of `scontrol show topology`."""

    name: str
    is_block: bool
    # A block, or a switch that has no switch below it.
    is_lowest: bool
    nodes: frozenset[str]


@dataclass
class Cabling:
    """By Slurm's names, the nodes that were found on the fabric."""

    leaves: dict[str, frozenset[int]]
    # Each is named after its first leaf, and numbered since two leaves may have one name.
    units: dict[str, tuple[str, int]]
    racks: dict[str, str | None]

    def describe(self, nodes: Iterable[str]) -> str:
        groups = hosts_by({node: self.units[node] for node in nodes})
        order = sorted(groups, key=lambda unit: (len(groups[unit]), natural_order(unit[0])))
        return first_few([f"{_listed(groups[unit])} on {unit[0]}" for unit in order])


def judge_slurm_topology(loaded: Mapping[str, Any] | None, hosts: Hosts, inventory: Hosts) -> list[Finding]:
    cabling = _cabling(loaded["names"], hosts, inventory) if loaded else None
    if not loaded or not cabling:
        return []
    try:
        entries = parse_shown(loaded["shown"], frozenset(cabling.units))
    except ValueError as error:
        fix = "Compare it yourself: scontrol show topology; railwright export slurm-tree"
        findings = [SLURM_TOPOLOGY("advice", f"Slurm's topology was not compared with the cabling. {error}", fix=fix)]
    else:
        findings = list(_judge(entries, cabling) if entries else _judge_none(cabling))
    agrees = SLURM_TOPOLOGY("ok", f"Slurm's topology fits the cabling of {counted(len(cabling.units), 'node')}.")
    return [replace(finding, fleet=True) for finding in findings or [agrees]]


def parse_shown(shown: str, known: frozenset[str]) -> list[Entry]:
    """Each with only its `known` nodes. Raises ValueError for what is neither a tree nor blocks."""

    @functools.cache  # A pod's leaves, and the spines, repeat one list.
    def nodes_in(host_list: str) -> frozenset[str]:
        words = split_list(host_list)
        return known.intersection([*words, *expand(word for word in words if "[" in word)])

    entries = [
        Entry(name, key == "BlockName", " Switches=" not in rest, nodes_in("".join(_NODES.findall(rest))))
        for key, name, rest in _ENTRY.findall(shown)
    ]
    if not entries and "=" in shown:
        raise ValueError("It is neither a tree nor blocks.")
    return entries


def _cabling(names: Mapping[str, str], hosts: Hosts, inventory: Hosts) -> Cabling | None:
    fabrics = (facts["hca_ports"] for facts in facts_about("topology", hosts).values() if "hca_ports" in facts)
    leaves: list[dict[str, Any]] = next(fabrics, [])
    ports = [
        LeafPort(guid, number, leaf.get("hosts", {}).get(port))
        for number, leaf in enumerate(leaves)
        for port, guid in leaf["ports"].items()
    ]
    read = facts_about("node", hosts)
    nodes = {
        name: identity_of(read.get(name, {}), names.get(name))
        for name, host in inventory.items()
        if "gpu_nodes" in host.groups
    }
    cabled = leaves_of_nodes(ports, nodes)
    ours = {name: names[name] for name in cabled if name in names}
    units = {
        ours[name]: (leaves[min(unit.switches)]["leaf"], number)
        for number, unit in enumerate(fold_units(cabled))
        for name in unit.members
        if name in ours
    }
    racks = {node: inventory[name].rack for name, node in ours.items()}
    return Cabling({node: cabled[name] for name, node in ours.items()}, units, racks) if ours else None


def _judge_none(cabling: Cabling) -> Iterator[Finding]:
    if (count := len(set(cabling.units.values()))) == 1:
        yield SLURM_TOPOLOGY("ok", "Slurm has no topology, and needs none: its nodes share their leaves.")
        return
    yield SLURM_TOPOLOGY(
        "advice",
        f"Slurm has no topology, so it may spread a small job over {count:,} groups of leaves.",
        fix=f"Set TopologyPlugin=topology/tree in slurm.conf. {SLURM_TOPOLOGY.fix}",
    )


def _judge(entries: list[Entry], cabling: Cabling) -> Iterator[Finding]:
    is_block = entries[0].is_block
    kind, fix = ("block", _FIX_BLOCKS) if is_block else ("switch", SLURM_TOPOLOGY.fix)
    lowest = {entry.nodes: entry.name for entry in reversed(entries) if entry.is_lowest and entry.nodes}
    listed = frozenset[str]().union(*lowest)
    if missing := cabling.units.keys() - listed:
        message = f"Slurm has nodes in no {kind}. They show as idle, but jobs may never get them."
        yield SLURM_TOPOLOGY("advice", message, actual=_listed(missing), fix=fix)
    mixed = [nodes for nodes in reversed(lowest) if not _belong_together(nodes, cabling, is_block)]
    for nodes in mixed:
        message = f"A {kind} in Slurm's topology has nodes that do not share their leaves."
        yield SLURM_TOPOLOGY("advice", message, subject=lowest[nodes], actual=cabling.describe(nodes), fix=fix)
    if is_block:  # Blocks are often smaller than a unit, and have no switch above them.
        return
    explained = {cabling.units[node] for nodes in mixed for node in nodes}
    for unit, members in hosts_by({node: unit for node, unit in cabling.units.items() if node in listed}).items():
        if unit not in explained and not any(nodes.issuperset(members) for nodes in lowest):
            names = sorted((name for nodes, name in lowest.items() if nodes.intersection(members)), key=natural_order)
            message = "Nodes that share their leaves are under different switches in Slurm's topology."
            yield SLURM_TOPOLOGY("advice", message, subject=_listed(members), actual=first_few(names))
    if listed and not any(entry.nodes >= listed for entry in entries):
        yield SLURM_TOPOLOGY("advice", "No switch in Slurm's topology is above all the nodes of this fabric.")


def _belong_together(nodes: frozenset[str], cabling: Cabling, is_block: bool) -> bool:
    """A block may be an NVLink domain, which is a rack, however that is cabled."""
    racks = {cabling.racks[node] for node in nodes}
    return (
        len({cabling.units[node] for node in nodes}) == 1
        or bool(frozenset.intersection(*(cabling.leaves[node] for node in nodes)))
        or (is_block and len(racks) == 1 and None not in racks)
    )


def _listed(nodes: Iterable[str]) -> str:
    return shortened(fold(nodes), 200)

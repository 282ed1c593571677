"""Slurm's topology.conf and topology.yaml. slurmctld exits on a bad one, so each is checked before it is written."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import natural_order
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.racks import rack_identity
from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import counted, first_few

from .names import SAFE_NAME, EntryNames, listed
from .placement import OTHERS, ROOT, Placement

LONGEST_NAME = 64
# A block size is the first one, doubled at most this often.
MOST_DOUBLINGS = 15
_HEADER = "# Written by railwright export."


@dataclass(frozen=True)
class Entry:
    """A switch or a block."""

    name: str
    nodes: Sequence[str] = ()
    children: Sequence[str] = ()


@dataclass(frozen=True)
class Blocks:
    entries: list[Entry]
    sizes: list[int]


def tree_of(placement: Placement, other_nodes: Sequence[str] = ()) -> list[Entry]:
    """One entry stands for all of a pod's spines, and one for the core. Listing each would only slow Slurm."""
    others = sorted(set(other_nodes) - placement.racks.keys())
    if odd := [name for name in others if not SAFE_NAME.fullmatch(name) or len(name) > LONGEST_NAME]:
        raise InputError(f"--other-nodes: {odd[0]!r} is no name for a node. Write a list such as cpu[01-16],login1.")
    leaves = [Entry(group.name, group.nodes) for group in placement.groups] + [Entry(OTHERS, others)] * bool(others)
    pods: dict[str, list[str]] = defaultdict(list)
    for group in placement.groups:
        if group.pod:
            pods[group.pod].append(group.name)
    spines = [Entry(name, children=children) for name, children in pods.items()] if len(pods) > 1 else []
    below = {child for spine in spines for child in spine.children}
    root = Entry(ROOT, children=[entry.name for entry in (*spines, *leaves) if entry.name not in below])
    tree = [*leaves, *spines, root]
    check_tree(tree, [*placement.racks, *others])
    return tree


def blocks_of(placement: Placement, sizes: Sequence[int] = (), *, by_rack: bool = False) -> Blocks:
    entries = _rack_blocks(placement) if by_rack else [Entry(group.name, group.nodes) for group in placement.groups]
    blocks = Blocks(entries, list(sizes) or [min(len(entry.nodes) for entry in entries)])
    check_blocks(blocks, placement.racks)
    return blocks


def _rack_blocks(placement: Placement) -> list[Entry]:
    """In the order of the cabling, since Slurm combines neighbouring blocks."""
    racks: dict[str, list[str]] = defaultdict(list)
    for node in (node for group in placement.groups for node in sorted(group.nodes, key=natural_order)):
        if (rack := placement.racks[node]) is None:
            raise InputError(f"--blocks-by rack: {node} has no rack. Give an inventory with -i that has one for each.")
        racks[rack_identity(rack)].append(node)
    names = EntryNames()
    return [Entry(names.take(rack, "rack"), nodes) for rack, nodes in racks.items()]


def check_tree(tree: Sequence[Entry], nodes: Collection[str]) -> None:
    problems = list(_entry_problems(tree, nodes))
    children = [child for entry in tree for child in entry.children]
    if undefined := sorted(set(children) - {entry.name for entry in tree}):
        problems.append(f"A child switch is not defined: {first_few(undefined)}.")
    top = [entry for entry in tree if entry.name not in children]
    reached = {entry.name for entry in top}
    for entry in reversed(tree):  # Children are written before their parents.
        reached.update(entry.children if entry.name in reached else ())
    if len(top) != 1 or len(set(children)) < len(children) or not reached.issuperset(entry.name for entry in tree):
        problems.append("The switches do not form one tree.")
    _refuse(problems)


def check_blocks(blocks: Blocks, nodes: Collection[str]) -> None:
    _refuse(list(_entry_problems(blocks.entries, nodes)))
    base, sizes = blocks.sizes[0], blocks.sizes
    if base < 1 or sizes != sorted(set(sizes) & {base << step for step in range(MOST_DOUBLINGS + 1)}):
        raise InputError(
            "--block-sizes: Slurm needs rising sizes, each the first one times a power of two. Write them as 18,36."
        )
    if small := [f"{entry.name} ({len(entry.nodes)})" for entry in blocks.entries if len(entry.nodes) < base]:
        raise InputError(
            f"--block-sizes: each block needs at least {counted(base, 'node')}, and these have fewer: "
            f"{first_few(small)}. Add their missing nodes to the inventory, or begin with a smaller size."
        )


def _entry_problems(entries: Sequence[Entry], nodes: Collection[str]) -> Iterator[str]:
    names, placed = Counter(entry.name for entry in entries), Counter(n for entry in entries for n in entry.nodes)
    for what, which in (
        ("A name is used twice", [name for name, count in names.items() if count > 1]),
        ("A name is not valid", [name for name in names if len(name) > LONGEST_NAME or not SAFE_NAME.fullmatch(name)]),
        (
            "An entry needs nodes or switches",
            [each.name for each in entries if bool(each.nodes) == bool(each.children)],
        ),
        ("A node is listed twice", [node for node, count in placed.items() if count > 1]),
        ("A node is in no entry", [node for node in nodes if node not in placed]),
    ):
        if which:
            yield f"{what}: {listed(which)}."


def _refuse(problems: Sequence[str]) -> None:
    if problems:
        raise InputError(*problems, "Nothing was written. Report this, with the output of ibnetdiscover.")


def host_list(nodes: Iterable[str]) -> str:
    """Only a number at the end of a name is folded, which every release of Slurm can read."""
    numbers: dict[tuple[str, int], list[int]] = defaultdict(list)
    words = []
    for node in nodes:
        if match := re.fullmatch(r"(.*[^0-9])([0-9]{1,7})", node):
            numbers[match[1], len(match[2])].append(int(match[2]))
        else:
            words.append(node)
    for (prefix, width), own in numbers.items():
        runs = itertools.groupby(enumerate(sorted(own)), lambda pair: pair[1] - pair[0])
        texts = ([f"{number:0{width}}" for _, number in run] for _, run in runs)
        ranges = ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else run[0] for run in texts)
        words.append(f"{prefix}[{ranges}]" if len(own) > 1 else prefix + ranges)
    return ",".join(sorted(words, key=natural_order))


def tree_conf(tree: Sequence[Entry]) -> str:
    lines = (
        f"SwitchName={entry.name} "
        + (f"Nodes={host_list(entry.nodes)}" if entry.nodes else f"Switches={','.join(entry.children)}")
        for entry in tree
    )
    return "\n".join([f"{_HEADER} It needs TopologyPlugin=topology/tree.", *lines, ""])


def block_conf(blocks: Blocks) -> str:
    lines = (f"BlockName={entry.name} Nodes={host_list(entry.nodes)}" for entry in blocks.entries)
    sizes = f"BlockSizes={','.join(map(str, blocks.sizes))}"
    return "\n".join([f"{_HEADER} It needs TopologyPlugin=topology/block.", *lines, sizes, ""])


def topology_yaml(tree: Sequence[Entry], blocks: Blocks) -> str:
    switches = [
        {"switch": entry.name}
        | ({"nodes": host_list(entry.nodes)} if entry.nodes else {"children": ",".join(entry.children)})
        for entry in tree
    ]
    block = {
        "block_sizes": blocks.sizes,
        "blocks": [{"block": entry.name, "nodes": host_list(entry.nodes)} for entry in blocks.entries],
    }
    topologies: list[dict[str, Any]] = [
        {"topology": "tree", "cluster_default": True, "tree": {"switches": switches}},
        {"topology": "block", "cluster_default": False, "block": block},
    ]
    document = yaml.safe_dump(topologies, sort_keys=False, explicit_start=True)
    return f"{_HEADER} It needs Slurm 25.05 or later.\n{document}"

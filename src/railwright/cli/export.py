"""railwright export"""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.hostnames import expand, split_list
from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import visible
from railwright.cli.common import with_ansible_options
from railwright.cli.output import write_file
from railwright.exporting import kubernetes, slurm
from railwright.exporting.names import Scheduler
from railwright.exporting.placement import Placement, cluster_in, place
from railwright.inspection.kinds.topology import read_topology
from railwright.runner.describing import read_fabric, read_inventory
from railwright.runner.options import AnsibleOptions


class Kind(StrEnum):
    TREE = "slurm-tree"
    BLOCK = "slurm-block"
    YAML = "slurm-yaml"
    LABELS = "kubernetes-labels"
    NCCL = "kubernetes-nccl"


class BlocksBy(StrEnum):
    LEAVES = "leaves"
    RACK = "rack"


_OWN_FLAGS = {
    Kind.TREE: ("--other-nodes",),
    Kind.BLOCK: ("--blocks-by", "--block-sizes"),
    Kind.YAML: ("--other-nodes", "--blocks-by", "--block-sizes"),
    Kind.LABELS: ("--leaf-label", "--spine-label"),
    Kind.NCCL: ("--name", "--limit", "--rack"),
}


def _option(panel: str, flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, rich_help_panel=panel)


@with_ansible_options
def export(
    ansible: AnsibleOptions,
    kind: Annotated[Kind, typer.Argument(metavar="KIND", help=f"One of {', '.join(Kind)}.")],
    topology: Annotated[
        str | None,
        typer.Option("--topology", metavar="FILE", help="Use saved ibnetdiscover output, and contact no host."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", dir_okay=False, readable=False, help="Write to this file atomically."
        ),
    ] = None,
    other_nodes: Annotated[
        str | None, _option("Slurm", "--other-nodes", "LIST", "Slurm's nodes without GPUs, which a tree must have too.")
    ] = None,
    blocks_by: Annotated[
        BlocksBy | None,
        _option("Slurm", "--blocks-by", "leaves|rack", "What the nodes of a block share. Default: leaves."),
    ] = None,
    block_sizes: Annotated[
        str | None, _option("Slurm", "--block-sizes", "SIZES", "Such as 18,36. Default: that of the smallest block.")
    ] = None,
    leaf_label: Annotated[
        str | None, _option("Kubernetes", "--leaf-label", "NAME", f"Default: {kubernetes.LEAF_LABEL}.")
    ] = None,
    spine_label: Annotated[
        str | None, _option("Kubernetes", "--spine-label", "NAME", f"Default: {kubernetes.SPINE_LABEL}.")
    ] = None,
    name: Annotated[
        str | None, _option("Kubernetes", "--name", "NAME", f"The ConfigMap's. Default: {kubernetes.CONFIG_MAP}.")
    ] = None,
) -> None:
    """Write the fabric's shape for Slurm or Kubernetes, or NCCL's settings for pods. Changes nothing.

    \b
    Examples:
      railwright export slurm-tree -i inventory -o topology.conf
      railwright export slurm-block --topology fabric.txt -i inventory
      railwright export kubernetes-labels -i inventory -o labels.sh
    """
    given = {"--other-nodes": other_nodes, "--blocks-by": blocks_by, "--block-sizes": block_sizes, "--name": name}
    given |= {"--leaf-label": leaf_label, "--spine-label": spine_label}
    _refuse_unused(kind, {**given, "--limit": ansible.limit, "--rack": ansible.rack})
    if kind is Kind.NCCL:
        text, notes = kubernetes.config_map(read_inventory(ansible, nccl=True).members, name or kubernetes.CONFIG_MAP)
    elif kind is Kind.LABELS:
        labels = leaf_label or kubernetes.LEAF_LABEL, spine_label or kubernetes.SPINE_LABEL
        kubernetes.check_label_names(*labels)
        placement = _placement(ansible, topology, Scheduler.KUBERNETES)
        text, notes = kubernetes.label_script(placement, *labels), placement.notes
    else:
        others, sizes = _node_list(other_nodes or ""), _sizes(block_sizes)
        placement = _placement(ansible, topology, Scheduler.SLURM)
        text, notes = _for_slurm(kind, placement, others, sizes, by_rack=blocks_by is BlocksBy.RACK)
    for note in notes:
        print(visible(note), file=sys.stderr)
    if output is None or str(output) == "-":
        print(text, end="")
    else:
        write_file(output, text.encode())
        print(visible(f"Wrote {output}."), file=sys.stderr)


def _refuse_unused(kind: Kind, given: Mapping[str, object]) -> None:
    for flag in (flag for flag, value in given.items() if value and flag not in _OWN_FLAGS[kind]):
        takers = " and ".join(each for each in Kind if flag in _OWN_FLAGS[each])
        raise InputError(f"{flag} is for {takers}, and not for {kind}. Leave it out.")


def _node_list(text: str) -> list[str]:
    try:
        return expand(split_list(text))
    except ValueError as error:
        raise InputError(f"--other-nodes: {error}") from None


def _sizes(text: str | None) -> list[int]:
    if text and not re.fullmatch(r" *[0-9]{1,9} *(, *[0-9]{1,9} *)*", text):
        raise InputError(f"--block-sizes: {text!r} is not a list of numbers. Write, for example, 18,36.")
    return [int(word) for word in text.split(",")] if text else []


def _placement(ansible: AnsibleOptions, topology: str | None, scheduler: Scheduler) -> Placement:
    if topology is None:
        return place(*read_fabric(ansible), scheduler)
    fabric = read_topology(topology)
    cluster, notes = (read_inventory(ansible), []) if ansible.inventory else cluster_in(fabric)
    placement = place(fabric, cluster, scheduler)
    placement.notes += notes
    return placement


def _for_slurm(
    kind: Kind, placement: Placement, others: list[str], sizes: list[int], *, by_rack: bool
) -> tuple[str, list[str]]:
    if kind is Kind.TREE:
        return slurm.tree_conf(slurm.tree_of(placement, others)), placement.notes
    blocks, notes = slurm.blocks_of(placement, sizes, by_rack=by_rack), list(placement.notes)
    if not sizes and (largest := max(len(entry.nodes) for entry in blocks.entries)) > blocks.sizes[0]:
        notes.append(f"Blocks have from {blocks.sizes[0]} to {largest} nodes, and Slurm plans with the smallest size.")
    if kind is Kind.BLOCK:
        return slurm.block_conf(blocks), notes
    return slurm.topology_yaml(slurm.tree_of(placement, others), blocks), notes

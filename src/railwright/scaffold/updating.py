"""Adds what is new on the fabric to a site folder. No file that a person edits is rewritten."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ansible import constants
from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import init_plugin_loader

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.files import write_atomically
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import format_guid
from ansible_collections.railwright.fabric.plugins.module_utils.topology.acceptance import accept, named
from ansible_collections.railwright.fabric.plugins.module_utils.topology.baseline import (
    Baseline,
    format_baseline,
    parse_baseline,
)
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import Topology
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.adoption import adopt
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.hostnames import fold, hosts_by, short_name
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.saved_topology import read_saved
from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import first_few

from .site import BASELINE, write_site


@dataclass
class Update:
    # The new GPU nodes, each with its rack.
    racks: dict[str, str]
    # GPU nodes that the baseline has and the inventory lacks: someone has removed or renamed them.
    left_out: list[str]
    switches: list[str]
    roots: list[str]
    written: list[str]

    def lines(self) -> Iterator[str]:
        for rack, nodes in hosts_by(self.racks).items():
            yield f"Added {fold(nodes)}, in the rack {rack}."
        if self.switches:
            yield f"Added to the baseline: {first_few(self.switches)}."
        if self.roots:
            yield f"If the settings list root GUIDs, add the new ones: {', '.join(self.roots)}."
        if self.left_out:
            yield f"Left out, since the baseline knows them and the inventory does not: {fold(self.left_out)}."
        yield f"Wrote {', '.join(self.written)}." if self.written else "Nothing is new, so nothing was written."
        if self.racks:
            yield f"Add them to the scheduler, drained, and run: railwright admit '{fold(self.racks)}'"


def update_site(folder: Path, fabric: Topology, rack_pattern: str | None) -> Update:
    listed, text = _listed_hosts(folder), read_saved(folder / BASELINE)
    accepted = None if text is None else parse_baseline(text.split("\n"))
    known = accepted.topology if accepted else Topology()
    adoption = adopt(fabric, rack_pattern)
    adapters = {node: named(fabric, node) for node in adoption.racks if short_name(node) not in listed}
    new = [node for node, guids in adapters.items() if guids.isdisjoint(known.nodes) and not named(known, node)]
    switches = [switch for switch in fabric.switches if accepted and switch.guid not in known.nodes]
    devices = {switch.guid for switch in switches}.union(*(adapters[node] for node in new))
    baseline = accept(accepted, Baseline(fabric), devices) if accepted and devices else None

    racks = {node: adoption.racks[node] for node in new}
    written = write_site(folder, {_free_name(folder): _hosts_file(racks)}) if racks else []
    if baseline:
        try:
            write_atomically(folder / BASELINE, format_baseline(baseline).encode())
        except OSError as error:
            for path in written:
                (folder / path).unlink()
            raise InputError(f"Cannot write {folder / BASELINE}: {error.strerror}. Nothing was changed.") from error
    return Update(
        racks,
        left_out=[node for node in adapters if node not in racks],
        switches=list(dict.fromkeys(switch.box_name for switch in switches)),
        roots=[guid for guid in adoption.root_guids if guid in {format_guid(switch.guid) for switch in switches}],
        written=written + [BASELINE] * bool(baseline),
    )


def _listed_hosts(folder: Path) -> set[str]:
    if not (folder / "inventory").is_dir():
        raise InputError(f"{folder} has no inventory folder. Make a new site without --update.")
    init_plugin_loader()
    # By itself Ansible only warns of a file that it cannot read, whose hosts would then pass for new.
    constants.INVENTORY_ANY_UNPARSED_IS_FAILED = True
    try:
        inventory = InventoryManager(DataLoader(), [str(folder / "inventory")])
    except AnsibleError as error:
        raise InputError(f"Nothing was written, since the inventory cannot be read: {error.message}") from None
    if "gpu_nodes" not in inventory.groups:
        raise InputError(f"{folder / 'inventory'} has no group gpu_nodes, to which new nodes could be added.")
    return {short_name(str(name)) for name in inventory.hosts}


def _free_name(folder: Path) -> str:
    names = (f"inventory/hosts-added-{number}.yml" for number in itertools.count(1))
    return next(name for name in names if not (folder / name).exists())


def _hosts_file(racks: dict[str, str]) -> str:
    lines = (f"    {json.dumps(node)}: {{rack: {json.dumps(rack)}}}\n" for node, rack in racks.items())
    return (
        "---\n# Added by `railwright init --update`. These may be moved to hosts.yml.\ngpu_nodes:\n  hosts:\n"
        + "".join(lines)
    )

# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""An inventory from a fabric's topology."""

from __future__ import annotations

DOCUMENTATION = r"""
name: topology
author: The Railwright maintainers (!UNKNOWN)
short_description: GPU nodes and their racks from an InfiniBand topology
description:
  - Makes the group C(gpu_nodes), each with C(rack), from the descriptions of the adapters that ibnetdiscover found.
  - Other named hosts go in C(fabric_hosts). Adapters that name no host go in the variable C(fabric_unnamed_adapters).
  - The variable C(fabric_root_guids) lists the top tier of switches.
  - The name of the configuration file must end in C(topology.yml) or C(topology.yaml).
extends_documentation_fragment:
  - ansible.builtin.constructed
options:
  plugin:
    description: The name of this plugin.
    type: str
    required: true
    choices: [railwright.fabric.topology]
  file:
    description: Saved ibnetdiscover output, relative to the configuration file. The accepted baseline will do.
    type: str
  command:
    description:
      - A command that prints ibnetdiscover's output, run on the controller without a shell, in place of O(file).
      - A node that is switched off is then not in the inventory, and so is not reported as unreachable.
    type: list
    elements: str
  rack_pattern:
    description:
      - A regular expression that finds the rack in a host's name, as its group C(rack), its first group, or all of it.
      - Without a match, nodes that share their leaves are one rack, named after the first of those leaves.
    type: str
  subnet_managers:
    description: The hosts for the group C(subnet_managers), which a topology does not show.
    type: list
    elements: str
    default: []
  managed_switches:
    description: Whether managed switches go in C(ib_switches), by the names in their descriptions.
    type: bool
    default: false
"""

EXAMPLES = r"""
# inventory/fabric.topology.yml
plugin: railwright.fabric.topology
file: cabling-baseline.txt
rack_pattern: '^(r[0-9]+)n'
subnet_managers: [sm01, sm02]
compose:
  ansible_host: inventory_hostname ~ '.cluster.invalid'
keyed_groups:
  - {key: rack, prefix: rack}
"""

import os
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Constructable

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError, RailwrightError
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.topology.discovery import discover_with
from ansible_collections.railwright.fabric.plugins.module_utils.topology.ibnetdiscover import parse_topology
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import Topology
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.adoption import Adoption, adopt
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.saved_topology import read_saved


class InventoryModule(BaseInventoryPlugin, Constructable):
    NAME = "railwright.fabric.topology"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith(("topology.yml", "topology.yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        self._read_config_data(path)
        managers = self.get_option("subnet_managers")
        try:
            adoption = adopt(self._topology(Path(path).parent), self.get_option("rack_pattern"), managers)
        except RailwrightError as error:
            raise AnsibleParserError(str(error)) from None
        groups = {
            "gpu_nodes": list(adoption.racks),
            "subnet_managers": managers,
            "fabric_hosts": adoption.other_hosts,
            "ib_switches": adoption.managed_switches if self.get_option("managed_switches") else [],
        }
        for group, hosts in groups.items():
            inventory.add_group(group)
            for host in hosts:
                inventory.add_host(host, group)
                self._describe(host, adoption)
        inventory.set_variable("all", "fabric_root_guids", adoption.root_guids)
        inventory.set_variable("all", "fabric_unnamed_adapters", [each._asdict() for each in adoption.unnamed])
        if adoption.unnamed:
            self.display.warning(
                f"{len(adoption.unnamed)} adapter(s) name no host, so their hosts may be missing from the inventory."
                " The variable fabric_unnamed_adapters lists them."
            )

    def _topology(self, folder: Path) -> Topology:
        name, command = self.get_option("file"), self.get_option("command")
        if bool(name) == bool(command):
            raise InputError("Give either `file`, with saved ibnetdiscover output, or `command`.")
        if command:
            return discover_with(Host(), command)
        path = folder / os.path.expanduser(name)
        text = read_saved(path)
        if text is None:
            raise InputError(f"{path} does not exist. Save the output of ibnetdiscover there.")
        return parse_topology(text.split("\n"))

    def _describe(self, host: str, adoption: Adoption) -> None:
        if host in adoption.racks:
            self.inventory.set_variable(host, "rack", adoption.racks[host])
        variables, strict = self.inventory.get_host(host).get_vars(), self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), variables, host, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), variables, host, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, host, strict)

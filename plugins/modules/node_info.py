#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_info
author: The Railwright maintainers (!UNKNOWN)
short_description: Judge a GPU node's firmware, ACS, GPUDirect and NCCL files in one call
description:
  - Runs the judges of the acs, gpudirect and nccl modules and of hca_firmware_info on one reading of the node.
  - Changes nothing. A subject that cannot be read is unknown, and the others are still judged.
extends_documentation_fragment:
  - railwright.fabric.common.read_only
options:
  acs:
    description: >-
      The options of M(railwright.fabric.acs).
    type: dict
  gpudirect:
    description: >-
      The options of M(railwright.fabric.gpudirect). Its pairs hold for every subject.
    type: dict
  nccl:
    description: >-
      The options of M(railwright.fabric.nccl).
    type: dict
  firmware:
    description: >-
      The options of M(railwright.fabric.hca_firmware_info).
    type: dict
  deep:
    description: >-
      Whether to read each adapter's flash too, which takes a process for each. Default false.
    type: bool
"""

EXAMPLES = r"""
- name: Judge the node against the inventory
  railwright.fabric.node_info:
    acs: "{{ lookup('railwright.fabric.options', 'acs') }}"
    gpudirect: "{{ lookup('railwright.fabric.options', 'gpudirect') }}"
    nccl: "{{ lookup('railwright.fabric.options', 'nccl') }}"
    firmware: "{{ lookup('railwright.fabric.options', 'firmware') }}"
  become: true
"""

RETURN = r"""
findings:
  description: One verdict for each check, and one for each thing that is wrong.
  returned: success
  type: list
  elements: dict
changes:
  description: What the acs, gpudirect and nccl roles would change.
  returned: success
  type: list
  elements: dict
facts:
  description: By subject. C(node) has the platform, the rails with their GUIDs, and what SHARP needs of a node.
  returned: success
  type: dict
machine:
  description: The C(hostname) and C(boot_id) of the machine that answered.
  returned: success
  type: dict
"""

from ansible_collections.railwright.fabric.plugins.module_utils.core import startup  # noqa: F401
from ansible_collections.railwright.fabric.plugins.module_utils.core.discreet import DiscreetModule
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import describe, finish
from ansible_collections.railwright.fabric.plugins.module_utils.node.survey import survey


def main() -> None:
    spec = {role: {"type": "dict"} for role in ("acs", "gpudirect", "nccl", "firmware")}
    module = DiscreetModule({**spec, "deep": {"type": "bool"}}, supports_check_mode=True)
    host, params = Host(), module.params
    finish(module, lambda: {**describe(survey(host, params, bool(params["deep"]))), "machine": host.identity()})


if __name__ == "__main__":
    main()

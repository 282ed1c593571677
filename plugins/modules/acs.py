#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: acs
author: The Railwright maintainers (!UNKNOWN)
short_description: Set PCIe ACS for GPUDirect RDMA, now and at every boot
description:
  - Reads the node's PCIe tree, and sets only the bridges and the bits that its platform needs.
  - Never reboots. Where only a reboot makes the change, it reports that one is pending.
extends_documentation_fragment:
  - railwright.fabric.common.permit
  - railwright.fabric.common
  - railwright.fabric.variables.acs_options
"""

EXAMPLES = r"""
- name: Set what this node's platform needs
  railwright.fabric.acs:
    policy: auto
  become: true
"""

RETURN = r"""
findings:
  description: One verdict for each check, and one for each thing that is wrong.
  returned: success
  type: list
  elements: dict
changes:
  description: What was changed, or in check mode what would be.
  returned: success
  type: list
  elements: dict
facts:
  description: Empty.
  returned: success
  type: dict
backup_id:
  description: The name under which the old values are kept on the host.
  returned: changed
  type: str
"""

from ansible_collections.railwright.fabric.plugins.module_utils.acs.assess import assess
from ansible_collections.railwright.fabric.plugins.module_utils.acs.settings import VARIABLES, parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.core.arguments import (
    VariablesModule,
    options_in,
    variables_spec,
)
from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Assessment
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.core.permit import PERMIT_SPEC
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import PAIRS, parse_pairs
from ansible_collections.railwright.fabric.plugins.module_utils.node.converge import converge_role
from ansible_collections.railwright.fabric.plugins.module_utils.node.hardware import read_hardware
from ansible_collections.railwright.fabric.plugins.module_utils.node.keeping import kept

OPTIONS = {**VARIABLES, **PAIRS}


def main() -> None:
    spec = {**variables_spec(OPTIONS), **PERMIT_SPEC, "backup_id": {"type": "str"}}
    module = VariablesModule(spec, supports_check_mode=True)
    options = options_in(module.params)

    def assess_host(host: Host) -> Assessment:
        hardware = read_hardware(host, parse_pairs(options))
        return kept(host, "acs", options, lambda given: assess(host, parse_settings(given), hardware))

    finish(module, lambda: converge_role(module, "acs", assess_host))


if __name__ == "__main__":
    main()

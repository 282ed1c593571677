#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpudirect
author: The Railwright maintainers (!UNKNOWN)
short_description: Let NICs reach GPU memory, and check the path between them
description:
  - Loads nvidia_peermem now and at boot, where dma-buf is not available.
  - Reports on GPU-NIC affinity, PCIe links, ports and the locked-memory limit of slurmd.
extends_documentation_fragment:
  - railwright.fabric.common.permit
  - railwright.fabric.common
  - railwright.fabric.variables.gpudirect_options
"""

EXAMPLES = r"""
- name: Load nvidia_peermem where it is needed, and expect 400 Gb/s rails
  railwright.fabric.gpudirect:
    rate: 400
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
  description: Under C(gpudirect), the GPU model and the versions of the NVIDIA driver and OFED.
  returned: success
  type: dict
backup_id:
  description: The name under which the old values are kept on the host.
  returned: changed
  type: str
"""

from ansible_collections.railwright.fabric.plugins.module_utils.core.arguments import (
    VariablesModule,
    options_in,
    variables_spec,
)
from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Assessment
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.core.permit import PERMIT_SPEC
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.assess import assess
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import VARIABLES, parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.node.converge import converge_role
from ansible_collections.railwright.fabric.plugins.module_utils.node.hardware import read_hardware
from ansible_collections.railwright.fabric.plugins.module_utils.node.keeping import kept

OPTIONS = VARIABLES


def main() -> None:
    spec = {**variables_spec(OPTIONS), **PERMIT_SPEC, "backup_id": {"type": "str"}}
    module = VariablesModule(spec, supports_check_mode=True)
    options = options_in(module.params)

    def assess_host(host: Host) -> Assessment:
        hardware = read_hardware(host, parse_settings(options).pairs)
        return kept(host, "gpudirect", options, lambda given: assess(host, parse_settings(given), hardware))

    finish(module, lambda: converge_role(module, "gpudirect", assess_host))


if __name__ == "__main__":
    main()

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
options:
  policy:
    description: >-
      C(auto) sets what the node's platform needs. C(conventional), C(data_direct), C(inline) and C(numa) do so for
      one named platform. C(manual) sets only the bridges that are listed. C(audit), the default, reports and changes
      nothing.
    type: raw
  bridges:
    description: >-
      Patterns for single bridges, over those of the policy, as in C({'0000:17:01.0': 'xx000x0'}). A pattern is bit 6
      to bit 0, with C(x) for a bit that is left alone. Null takes a bridge out. Default is none.
    type: raw
  persistence:
    description: >-
      C(auto), the default, uses the kernel command line with Data Direct and a systemd unit elsewhere. C(kernel) uses
      C(pci=config_acs=) everywhere, which takes a reboot but works under kernel lockdown.
    type: raw
  allow_virtual:
    description: >-
      Whether to change ACS in a virtual machine, or on a host that passes devices to guests, although that can remove
      the isolation between them. Default false.
    type: raw
  nvlink:
    description: >-
      Whether all GPUs reach each other over NVLink. If not, the PCIe paths between GPUs are cleared too. Default is
      true on a node with an NVSwitch or a known SXM GPU.
    type: raw
  pairs:
    description: >-
      The NICs of a GPU, where the pairing that is derived is wrong. See M(railwright.fabric.gpudirect).
    type: raw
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

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.railwright.fabric.plugins.module_utils.acs.assess import assess
from ansible_collections.railwright.fabric.plugins.module_utils.acs.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Assessment
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.core.permit import PERMIT_SPEC
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import parse_pairs
from ansible_collections.railwright.fabric.plugins.module_utils.node.converge import converge_role
from ansible_collections.railwright.fabric.plugins.module_utils.node.hardware import read_hardware

OPTIONS = ("policy", "bridges", "persistence", "allow_virtual", "nvlink", "pairs")


def main() -> None:
    spec = {name: {"type": "raw"} for name in OPTIONS}
    module = AnsibleModule({**spec, **PERMIT_SPEC, "backup_id": {"type": "str"}}, supports_check_mode=True)

    def assess_host(host: Host) -> Assessment:
        settings = parse_settings(module.params)
        return assess(host, settings, read_hardware(host, parse_pairs(module.params)))

    finish(module, lambda: converge_role(module, "acs", assess_host))


if __name__ == "__main__":
    main()

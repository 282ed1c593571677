#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_subject
author: The Railwright maintainers (!UNKNOWN)
short_description: Bring one subject of a GPU node to what is declared
description:
  - For the role of a subject that has no module of its own, and not a stable interface.
  - Makes the changes that M(railwright.fabric.node_info) lists for that subject.
extends_documentation_fragment:
  - railwright.fabric.common.permit
  - railwright.fabric.common
options:
  name:
    description: The subject, which is also the name of its role.
    type: str
    required: true
  settings:
    description: Its options, as the options lookup gives them.
    type: dict
    default: {}
  program:
    description: For the health role, the text of C(railwright-node) by path.
    type: dict
"""

EXAMPLES = r"""
- name: Set ACS as the inventory declares it
  railwright.fabric.node_subject:
    name: acs
    settings: "{{ lookup('railwright.fabric.options', 'acs') }}"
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
  description: The values by which the subject compares hosts.
  returned: success
  type: dict
backup_id:
  description: The name under which the old values are kept on the host.
  returned: changed
  type: str
"""

from ansible_collections.railwright.fabric.plugins.module_utils.core import startup  # noqa: F401
from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Assessment
from ansible_collections.railwright.fabric.plugins.module_utils.core.discreet import DiscreetModule
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.core.permit import PERMIT_SPEC
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import parse_pairs
from ansible_collections.railwright.fabric.plugins.module_utils.node.converge import converge_role
from ansible_collections.railwright.fabric.plugins.module_utils.node.hardware import read_hardware
from ansible_collections.railwright.fabric.plugins.module_utils.node.subjects import SUBJECTS


def main() -> None:
    spec = {
        **PERMIT_SPEC,
        "name": {"type": "str", "required": True},
        "settings": {"type": "dict", "default": {}},
        "program": {"type": "dict"},
        "backup_id": {"type": "str"},
    }
    module = DiscreetModule(spec, supports_check_mode=True)
    name, options = module.params["name"], {**module.params["settings"], "program": module.params.pop("program")}

    def assess_host(host: Host) -> Assessment:
        if name not in SUBJECTS:
            raise InputError(f"A GPU node has no subject {name}. Name one of {', '.join(SUBJECTS)}.")
        return SUBJECTS[name].read(host, options, read_hardware(host, parse_pairs(options)))

    finish(module, lambda: converge_role(module, name, assess_host))


if __name__ == "__main__":
    main()

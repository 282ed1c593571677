#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: opensm_fabric_info
author: The Railwright maintainers (!UNKNOWN)
short_description: List the subnet managers on a fabric, and ask its switches about adaptive routing
description:
  - Runs on one subnet manager host, and sends queries only. It clears no counter and takes no SHARP tree.
extends_documentation_fragment:
  - railwright.fabric.common.read_only
  - railwright.fabric.opensm
requirements:
  - infiniband-diags, and for adaptive routing NVIDIA's ibdiagnet
options:
  sharp:
    description:
      - The options of M(railwright.fabric.sharp) as one mapping.
      - With SHARP enabled, O(deep) checks the switches' generation.
    type: dict
  deep:
    description: Also run the sweeps that ask every switch.
    type: bool
"""

EXAMPLES = r"""
- name: Prove that every switch routes adaptively
  railwright.fabric.opensm_fabric_info:
    opensm:
      adaptive_routing: true
    deep: true
  become: true
  register: fabric
"""

RETURN = r"""
findings:
  description: The verdicts, each with C(check), C(status) and C(message).
  returned: success
  type: list
  elements: dict
changes:
  description: What changed or would, each with C(target), C(before) and C(after).
  returned: success
  type: list
  elements: dict
facts:
  description:
    - Under C(opensm_fabric), the C(managers) that answer, each with C(guid), C(lid), C(priority) and C(state).
    - C(silent) has the C(lid) and C(guid) of those that are listed and do not answer. C(listed) is false if the
      listing failed.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.railwright.fabric.plugins.module_utils.core import startup  # noqa: F401
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.arguments import OPENSM_SPEC
from ansible_collections.railwright.fabric.plugins.module_utils.reader import read, request_for
from ansible_collections.railwright.fabric.plugins.module_utils.readers import fabric_routing


def main() -> None:
    spec = {**OPENSM_SPEC, "sharp": {"type": "dict"}, "deep": {"type": "bool"}}
    module = AnsibleModule(spec, supports_check_mode=True)
    finish(module, lambda: read(request_for(fabric_routing, module.params)))


if __name__ == "__main__":
    main()

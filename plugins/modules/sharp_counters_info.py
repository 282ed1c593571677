#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sharp_counters_info
author: The Railwright maintainers (!UNKNOWN)
short_description: Read the packet counters of the switches' aggregation nodes
description:
  - Two readings show whether SHARP carried traffic between them. No counter is cleared.
requirements:
  - ibdiagnet, from NVIDIA's ibutils2, and the right to use it (usually root)
extends_documentation_fragment: railwright.fabric.common.read_only
options:
  port:
    description: The local port to ask through, as C(mlx5_0) or C(mlx5_0:1). Default is the first active port.
    type: raw
"""

EXAMPLES = r"""
- name: Read the aggregation counters
  railwright.fabric.sharp_counters_info:
  become: true
  register: before
"""

RETURN = r"""
findings:
  description: Always empty. The controller judges the facts.
  returned: success
  type: list
  elements: dict
changes:
  description: Always empty.
  returned: success
  type: list
  elements: dict
facts:
  description: Under C(sharp_counters), the packets that each aggregation node has counted, by its GUID.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Assessment
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import describe, finish
from ansible_collections.railwright.fabric.plugins.module_utils.topology.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.validation.counters import read_counters


def main() -> None:
    module = AnsibleModule({"port": {"type": "raw"}}, supports_check_mode=True)

    def read() -> Assessment:
        return Assessment(facts={"sharp_counters": read_counters(Host(), parse_settings(module.params).port)})

    finish(module, lambda: describe(read()))


if __name__ == "__main__":
    main()

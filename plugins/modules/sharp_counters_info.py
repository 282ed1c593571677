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
extends_documentation_fragment:
  - railwright.fabric.common.read_only
  - railwright.fabric.variables.sharp_counters_info_options
options:
  opensm:
    description: >-
      The opensm role's C(service) and C(config_file), where the role needs them. Without O(port), queries are sent
      from the port that this OpenSM is bound to.
    type: dict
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

from ansible_collections.railwright.fabric.plugins.module_utils.core.arguments import (
    VariablesModule,
    options_in,
    variables_spec,
)
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.reader import read, request_for
from ansible_collections.railwright.fabric.plugins.module_utils.readers import sharp_counters
from ansible_collections.railwright.fabric.plugins.module_utils.topology.settings import VARIABLES

OPTIONS = VARIABLES.only("port")


def main() -> None:
    module = VariablesModule({**variables_spec(OPTIONS), "opensm": {"type": "dict"}}, supports_check_mode=True)
    finish(module, lambda: read(request_for(sharp_counters, options_in(module.params))))


if __name__ == "__main__":
    main()

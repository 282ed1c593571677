#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: switch_firmware_info
author: The Railwright maintainers (!UNKNOWN)
short_description: Check the firmware of InfiniBand switches in-band
description:
  - Discovers the fabric from this host, and queries each switch with flint. It flashes nothing.
  - A switch that cannot be read is C(unknown).
requirements:
  - ibnetdiscover, flint or mstflint, and the right to use them (usually root)
extends_documentation_fragment:
  - railwright.fabric.common.read_only
  - railwright.fabric.variables.switch_firmware_info_options
options:
  skip:
    description: The names of switches that are read in another way.
    type: list
    elements: str
  opensm:
    description: >-
      The opensm role's C(service) and C(config_file), where the role needs them. Without O(port), queries are sent
      from the port that this OpenSM is bound to.
    type: dict
"""

EXAMPLES = r"""
- name: Check every switch against the site's minimum
  railwright.fabric.switch_firmware_info:
    minimum:
      quantum2: "31.2014.2084"
  become: true
  register: switches
"""

RETURN = r"""
findings:
  description: The verdicts, each with C(check), C(status) and C(message). C(host) names the switch.
  returned: success
  type: list
  elements: dict
changes:
  description: Always empty, since nothing is flashed.
  returned: success
  type: list
  elements: dict
facts:
  description: Under C(switch_firmware), the C(switch) and C(version) of each chip that was read.
  returned: success
  type: dict
"""

from ansible_collections.railwright.fabric.plugins.module_utils.core.arguments import (
    VariablesModule,
    options_in,
    variables_spec,
)
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.settings import SWITCH_VARIABLES
from ansible_collections.railwright.fabric.plugins.module_utils.reader import read, request_for
from ansible_collections.railwright.fabric.plugins.module_utils.readers import switch_firmware
from ansible_collections.railwright.fabric.plugins.module_utils.topology import settings as topology

OPTIONS = {**SWITCH_VARIABLES.without("in_band"), **topology.VARIABLES.only("port")}


def main() -> None:
    spec = {**variables_spec(OPTIONS), "skip": {"type": "list", "elements": "str"}, "opensm": {"type": "dict"}}
    module = VariablesModule(spec, supports_check_mode=True)
    finish(module, lambda: read(request_for(switch_firmware, options_in(module.params))))


if __name__ == "__main__":
    main()

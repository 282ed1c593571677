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
extends_documentation_fragment: railwright.fabric.common.read_only
options:
  minimum:
    description: The oldest acceptable version by chip name or PSID, laid over the defaults.
    type: raw
  pinned:
    description: The exact version by chip name or PSID.
    type: raw
  allow_old:
    description: Whether firmware that is old or unknown blocks nothing. Default C(false).
    type: raw
  timeout:
    description: How long one switch may take. Default C(30s).
    type: raw
  parallel:
    description: How many switches are queried at once. Default C(8).
    type: raw
  port:
    description: The local port to ask through, as C(mlx5_0) or C(mlx5_0:1). Default is the first active port.
    type: raw
  skip:
    description: The names of switches that are read in another way.
    type: list
    elements: str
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

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import describe, finish
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.settings import parse_switch_settings
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.switches.inband import assess
from ansible_collections.railwright.fabric.plugins.module_utils.topology import settings as topology


def _work(params: dict[str, Any]) -> dict[str, Any]:
    # The role takes the port from topology_port, which a bad value's message should name.
    port = topology.parse_settings({"port": params["port"]}).port
    return describe(assess(Host(), parse_switch_settings(params), port, params["skip"] or ()))


def main() -> None:
    names = ("minimum", "pinned", "allow_old", "timeout", "parallel", "port")
    spec: dict[str, dict[str, Any]] = {name: {"type": "raw"} for name in names}
    module = AnsibleModule({**spec, "skip": {"type": "list", "elements": "str"}}, supports_check_mode=True)
    finish(module, lambda: _work(module.params))


if __name__ == "__main__":
    main()

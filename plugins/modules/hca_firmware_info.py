#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hca_firmware_info
author: The Railwright maintainers (!UNKNOWN)
short_description: Check the firmware of a host's adapters
description:
  - Compares the running firmware of each adapter with the minimum and the pin for its chip or PSID.
  - Flashes nothing.
extends_documentation_fragment:
  - railwright.fabric.common.read_only
options:
  minimum:
    description: >-
      The oldest firmware for a chip or a PSID, as in C({connectx7: '28.38.1900'}), laid over the defaults. Null lifts
      one. Versions need quotes.
    type: raw
  pinned:
    description: >-
      The exact firmware for a chip or a PSID. Default is none.
    type: raw
  allow_old:
    description: >-
      Whether old firmware, which is still a fault, blocks no feature. Default false.
    type: raw
  flashed:
    description: >-
      Whether to read the flash too, with flint or mstflint. That needs root. Default false.
    type: bool
  pairs:
    description: >-
      The NICs of a GPU, where the pairing that is derived is wrong. See M(railwright.fabric.gpudirect).
    type: raw
"""

EXAMPLES = r"""
- name: Look for old firmware, and for new firmware that waits for a reset
  railwright.fabric.hca_firmware_info:
    minimum:
      connectx7: "28.40.1000"
    flashed: true
  become: true
"""

RETURN = r"""
findings:
  description: One verdict for each check, and one for each thing that is wrong.
  returned: success
  type: list
  elements: dict
changes:
  description: Empty.
  returned: success
  type: list
  elements: dict
facts:
  description: Under C(hca_firmware), the devices that run each version.
  returned: success
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import describe, finish
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.assess import assess
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import parse_pairs
from ansible_collections.railwright.fabric.plugins.module_utils.node.hardware import read_hardware


def main() -> None:
    spec = {name: {"type": "raw"} for name in ("minimum", "pinned", "allow_old", "pairs")}
    module = AnsibleModule({**spec, "flashed": {"type": "bool"}}, supports_check_mode=True)

    def work() -> dict[str, Any]:
        host, settings = Host(), parse_settings(module.params)
        hardware = read_hardware(host, parse_pairs(module.params))
        return describe(assess(host, settings, hardware, bool(module.params["flashed"])))

    finish(module, work)


if __name__ == "__main__":
    main()

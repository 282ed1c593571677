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
  - railwright.fabric.variables.hca_firmware_info_options
options:
  flashed:
    description: >-
      Whether to read the flash too, with flint or mstflint. That needs root. Default false.
    type: bool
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

from ansible_collections.railwright.fabric.plugins.module_utils.core.arguments import (
    VariablesModule,
    options_in,
    variables_spec,
)
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.settings import ADAPTER_VARIABLES
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import PAIRS
from ansible_collections.railwright.fabric.plugins.module_utils.reader import read, request_for
from ansible_collections.railwright.fabric.plugins.module_utils.readers import adapter_firmware

OPTIONS = {**ADAPTER_VARIABLES, **PAIRS}


def main() -> None:
    module = VariablesModule({**variables_spec(OPTIONS), "flashed": {"type": "bool"}}, supports_check_mode=True)
    finish(module, lambda: read(request_for(adapter_firmware, options_in(module.params))))


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The manual page of an action that runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: managed_switch_info
author: The Railwright maintainers (!UNKNOWN)
short_description: Check the chip firmware of an MLNX-OS or NVOS switch
description:
  - The controller logs in to the task's host over SSH, with its usual connection variables, and runs a C(show) command.
  - The switch's host key must be known. A switch that cannot be read is C(unknown); the task does not fail.
  - It reads the variables of the firmware role itself, so that no login is an argument of a task.
requirements:
  - paramiko and ssh-keygen, on the controller
extends_documentation_fragment: railwright.fabric.common.read_only
"""

EXAMPLES = r"""
- name: Check the switch
  railwright.fabric.managed_switch_info:
  vars:
    firmware_minimum:
      quantum2: "31.2014.2084"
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

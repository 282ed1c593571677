#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The manual page of an action that runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: validation_step
author: The Railwright maintainers (!UNKNOWN)
short_description: Take one step of the validate role
description:
  - The validate role is made of these steps, and is the way to use them.
  - Runs on the controller, and calls M(railwright.fabric.benchmark) on the task's delegate. Use it with C(run_once).
options:
  step:
    description: What to do.
    type: str
    required: true
    choices:
      check: Check the variables.
      prepare: Choose the hosts that start jobs and read counters.
      run: Run the tests.
      report: Make one report, and save it to C(validate_output) if that is set.
      gate: Run the short form for a rollout.
  hosts:
    description: The GPU nodes to test.
    type: list
    elements: str
  drained:
    description: For V(gate), the hosts that the rollout drained.
    type: list
    elements: str
  drain_reason:
    description: For V(gate), the reason with which they were drained.
    type: str
"""

EXAMPLES = r"""
- name: Make the report
  railwright.fabric.validation_step:
    step: report
  run_once: true
"""

RETURN = r"""
findings:
  description: The verdicts, each with C(check), C(status) and C(message).
  returned: when O(step) is V(run) or V(gate)
  type: list
  elements: dict
railwright_report:
  description: The report, as JSON text.
  returned: when O(step) is V(report)
  type: str
"""

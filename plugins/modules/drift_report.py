#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The manual page of an action that runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: drift_report
author: The Railwright maintainers (!UNKNOWN)
short_description: Make one report of what the drift role has read
description:
  - Gathers each host's findings, compares the hosts with each other, and counts a host with no result as unknown.
  - Saves the report to C(drift_output), if that variable is set.
  - Runs on the controller. Use it with C(run_once).
extends_documentation_fragment: railwright.fabric.common.read_only
"""

EXAMPLES = r"""
- name: Compare the hosts and make the report
  railwright.fabric.drift_report:
  run_once: true
"""

RETURN = r"""
railwright_report:
  description: The report, as JSON text.
  returned: success
  type: str
well:
  description: Whether there is no drift, no fault and nothing unknown.
  returned: success
  type: bool
"""

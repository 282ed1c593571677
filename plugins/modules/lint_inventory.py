#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The manual page of an action that runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: lint_inventory
author: The Railwright maintainers (!UNKNOWN)
short_description: Judge the inventory, and contact no host
description:
  - For C(railwright lint), and not a stable interface.
  - Runs on the controller. Use it with C(run_once). It does not fail on what it finds.
extends_documentation_fragment: railwright.fabric.common.read_only
"""

EXAMPLES = r"""
- name: Judge the inventory
  railwright.fabric.lint_inventory:
  run_once: true
"""

RETURN = r"""
railwright_report:
  description: The report, as JSON text.
  returned: success
  type: str
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The manual page of an action that runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: check_inventory
author: The Railwright maintainers (!UNKNOWN)
short_description: Check every Railwright variable before a host is touched
description:
  - Reads the variables of all the play's hosts, and fails with every problem at once.
  - Fails on an inventory source that Ansible could not parse, a misspelt group, or a limit that matches nothing.
  - Warns of variables that look like misspelt Railwright ones.
  - Runs on the controller. Use it with C(run_once).
options:
  needs:
    description: Fail unless a host of this group is in the play.
    type: str
    choices: [subnet_managers, gpu_nodes, ib_switches]
extends_documentation_fragment: railwright.fabric.common.read_only
"""

EXAMPLES = r"""
- name: Check the inventory
  railwright.fabric.check_inventory:
  run_once: true
"""

RETURN = r"""
railwright_host_count:
  description: How many of the play's hosts are in Railwright's groups.
  returned: success
  type: int
railwright_problems:
  description: Each problem, with its hosts, its variable and the fix.
  returned: failure
  type: list
  elements: str
"""

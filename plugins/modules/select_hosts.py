#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The manual page of an action that runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: select_hosts
author: The Railwright maintainers (!UNKNOWN)
short_description: Turn a limit and racks into host names
description:
  - For the C(railwright) command, and not a stable interface.
  - Runs on the controller. Use it with C(run_once). It fails on a term that matches nothing.
options:
  limit:
    description: Ansible's patterns and Slurm's host lists.
    type: str
  racks:
    description: Only the hosts of these racks.
    type: list
    elements: str
extends_documentation_fragment: railwright.fabric.common.read_only
"""

EXAMPLES = r"""
- name: Choose the hosts
  railwright.fabric.select_hosts:
    limit: r01n[01-18]
    racks: []
  run_once: true
"""

RETURN = r"""
railwright_selection:
  description: The C(hosts), and C(warnings) about terms that have two meanings.
  returned: success
  type: dict
"""

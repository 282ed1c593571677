#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The manual page of an action that runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: read_hosts
author: The Railwright maintainers (!UNKNOWN)
short_description: Read the play's GPU nodes and subnet managers directly over ssh
description:
  - For the collection's own playbooks, and not a stable interface. Use it with C(run_once).
  - Hosts that cannot be read in this way are left to the modules of the plays after it. See C(drift_transport).
  - It keeps the compiled reader in C(/run/railwright-reader) on each host.
extends_documentation_fragment: railwright.fabric.common.read_only
options:
  dump:
    description: Whether the facts hold the whole topology.
    type: bool
"""

EXAMPLES = r"""
- name: Read the hosts
  railwright.fabric.read_hosts:
  run_once: true
"""

RETURN = r"""
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The manual page of an action that runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: describe_cluster
author: The Railwright maintainers (!UNKNOWN)
short_description: Describe the GPU nodes and the cabling for an export
description:
  - For the C(railwright export) command, and not a stable interface.
  - Runs on the controller. Use it with C(run_once).
options:
  wanted:
    description: The nodes' NCCL settings, their places in the inventory, or also what a survey read of the fabric.
    type: str
    choices: [nccl, inventory, fabric]
    required: true
"""

EXAMPLES = r"""
- name: Describe the nodes
  railwright.fabric.describe_cluster:
    wanted: inventory
  run_once: true
"""

RETURN = r"""
railwright_cluster:
  description: The GPU nodes, the cabling baseline and the live fabric, as JSON.
  returned: success
  type: str
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The manual page of an action that runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: write_image
author: The Railwright maintainers (!UNKNOWN)
short_description: Put a node's own check and the declared settings into a node image
description:
  - For the C(railwright image) command, and not a stable interface.
  - Runs on the controller. Use it with C(run_once). The play's GPU nodes must have the same settings.
options:
  root:
    description: The folder of the image or the overlay.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Write into the image
  railwright.fabric.write_image:
    root: /srv/images/gpu
  run_once: true
"""

RETURN = r"""
railwright_image:
  description: The C(root), the C(nodes) that it is for, its C(files), and C(notes) on what is left to do.
  returned: success
  type: dict
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs the commands that a site adds to a rollout's gate."""

from __future__ import annotations

DOCUMENTATION = r"""
module: site_checks_info
author: The Railwright maintainers (!UNKNOWN)
short_description: Run a site's own health checks
description:
  - Runs each command without a shell.
  - Exit status 0 passes. Exit status 4, a missing program or no answer is unknown. Any other is a fault.
extends_documentation_fragment: railwright.fabric.common.read_only
options:
  commands:
    description: The commands, each a list of words.
    type: list
    elements: list
    required: true
  timeout:
    description: Seconds to wait for each.
    type: int
    required: true
"""

EXAMPLES = r"""
- name: Run the node health check
  railwright.fabric.site_checks_info:
    commands: [[/usr/sbin/nhc]]
    timeout: 300
"""

RETURN = r"""
findings:
  description: One for each command.
  returned: success
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Assessment
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import describe, finish
from ansible_collections.railwright.fabric.plugins.module_utils.rollout.site_checks import run_site_check


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "commands": {"type": "list", "elements": "list", "required": True},
            "timeout": {"type": "int", "required": True},
        },
        supports_check_mode=True,
    )
    commands, timeout = module.params["commands"], module.params["timeout"]
    finish(module, lambda: describe(Assessment([run_site_check(Host(), argv, timeout) for argv in commands])))


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Restores the files and registers that Railwright changed on a GPU node."""

from __future__ import annotations

DOCUMENTATION = r"""
module: restore
author: The Railwright maintainers (!UNKNOWN)
short_description: Undo changes on a GPU node from their backups
description:
  - Takes the steps of each backup in reverse, and reads every file and register back.
  - In an NCCL file that has been edited since, only the keys that the change wrote are undone.
  - What it overwrites is kept in turn, as the backup C(ID.undone), so an edit made since is not lost.
  - A backup that is not there has nothing to undo.
extends_documentation_fragment:
  - railwright.fabric.common.permit
options:
  backup_ids:
    description: The backups to undo, newest first.
    type: list
    elements: str
    required: true
attributes:
  check_mode:
    description: Reports what would change, and changes nothing.
    support: full
  diff_mode:
    description: Shows what changes, from what to what.
    support: full
"""

EXAMPLES = r"""
- name: Undo what the nccl module did
  railwright.fabric.restore:
    backup_ids: ["{{ nccl_result.backup_id }}"]
"""

RETURN = r"""
absent:
  description: The backups of which the host has no trace.
  returned: success
  type: list
  elements: str
restored:
  description: The backups that have nothing left to undo.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.railwright.fabric.plugins.module_utils.core import startup  # noqa: F401
from ansible_collections.railwright.fabric.plugins.module_utils.core.backup import Backup, changing
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.core.permit import PERMIT_SPEC, permit_in

# Imported for the kinds of step and of file that backups name.
from ansible_collections.railwright.fabric.plugins.module_utils.node import subjects  # noqa: F401


def main() -> None:
    spec = {**PERMIT_SPEC, "backup_ids": {"type": "list", "elements": "str", "required": True}}
    module = AnsibleModule(spec, supports_check_mode=True)
    host = Host()

    def work() -> dict[str, Any]:
        backups = [Backup(host, backup_id, permit_in(module.params)) for backup_id in module.params["backup_ids"]]
        with changing(host):
            steps = [step for backup in backups for step in backup.undo_steps()]
            diff = [step.diff(host) for step in steps] if module._diff else []
            for backup in backups if not module.check_mode else ():
                backup.restore()
        absent = [backup.id for backup in backups if backup.is_absent]
        return {"changed": bool(steps), "diff": diff, "restored": module.params["backup_ids"], "absent": absent}

    finish(module, work)


if __name__ == "__main__":
    main()

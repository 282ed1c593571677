#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sharp_restore
author: The Railwright maintainers (!UNKNOWN)
short_description: Undo a change to SHARP's aggregation manager on one host
description:
  - Call it with O(only_stop) before the subnet managers are restored, and without it afterwards. With no such backup
    it restores nothing.
extends_documentation_fragment:
  - railwright.fabric.common.permit
  - railwright.fabric.opensm
attributes:
  check_mode:
    description: Reports whether there is anything to restore.
    support: full
  diff_mode:
    description: Shows no differences.
    support: none
options:
  backup_id:
    description: The change to undo.
    type: str
    required: true
  later_backup_ids:
    description: Changes made after that one, newest first, which are undone with it.
    type: list
    elements: str
    default: []
  sharp:
    description: The options of M(railwright.fabric.sharp) as one mapping.
    type: dict
  only_stop:
    description: Only stop a sharp_am that the change touched, and report whether it was in use before.
    type: bool
  resume:
    description: After restoring, run sharp_am if this host is a master with SHARP on, and stop it otherwise.
    type: bool
"""

EXAMPLES = r"""
- name: Undo a change, and run sharp_am on the master again
  railwright.fabric.sharp_restore:
    backup_id: 20270301T220000Z
    resume: true
  become: true
"""

RETURN = r"""
findings:
  description: The verdicts, each with C(check), C(status) and C(message).
  returned: success
  type: list
  elements: dict
changes:
  description: What changed or would, each with C(target), C(before) and C(after).
  returned: success
  type: list
  elements: dict
facts:
  description: With O(only_stop), under C(sharp), whether the change C(touched) this host and sharp_am C(was_in_use).
  returned: success
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.core.permit import PERMIT_SPEC, permit_in
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.arguments import (
    LATER_BACKUPS,
    OPENSM_SPEC,
    backup_ids_in,
    opensm_settings,
)
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.observe import observe
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.change import restore, stop_for_restore
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.settings import parse_settings


def main() -> None:
    spec = {
        **OPENSM_SPEC,
        **PERMIT_SPEC,
        "backup_id": {"type": "str", "required": True},
        "later_backup_ids": LATER_BACKUPS,
        "sharp": {"type": "dict"},
        "only_stop": {"type": "bool"},
        "resume": {"type": "bool"},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    host, params = Host(), module.params

    def work() -> dict[str, Any]:
        if params["only_stop"]:
            return stop_for_restore(host, backup_ids_in(params), module.check_mode, permit_in(params))
        return restore(
            host,
            parse_settings(params["sharp"] or {}),
            observe(host, opensm_settings(params)),
            backup_ids=backup_ids_in(params),
            resume=bool(params["resume"]),
            check_mode=module.check_mode,
            permit=permit_in(params),
        )

    finish(module, work)


if __name__ == "__main__":
    main()

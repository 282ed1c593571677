#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: opensm
author: The Railwright maintainers (!UNKNOWN)
short_description: Configure OpenSM on one host, and reload or restart it
description:
  - Edits opensm.conf in place, writes the files that it names, and makes OpenSM load them. A stopped OpenSM is
    started.
  - The change runs to its end even if the connection drops. If OpenSM does not come back, or becomes master and falls
    back to another engine, the old files are restored.
  - This module knows nothing of other subnet managers. Use the C(opensm) role, which changes standbys first and has
    the master prove the result.
extends_documentation_fragment:
  - railwright.fabric.common.permit
  - railwright.fabric.common
  - railwright.fabric.variables.opensm_options
options:
  secrets:
    description: Lines that hold a secret key, such as C(sm_key 0x1234). Unlike O(options), they are never logged.
    type: list
    elements: str
  guids_elsewhere:
    description: Under C(root_guid_file) and C(cn_guid_file), GUIDs from other subnet managers to add to derived lists.
    type: dict
  only_shared_secrets:
    description: >-
      Touch only m_key, sm_key and sa_key, by a reload. Subnet managers that differ in these do not recognise each
      other, so the role does this on all of them at once.
    type: bool
"""

EXAMPLES = r"""
- name: Turn on adaptive routing for service level 1
  railwright.fabric.opensm:
    routing_algorithm: adaptive
    adaptive_routing_service_levels: [1]
    options:
      use_ucast_cache: true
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
  description: Under C(opensm), the build, the role in the election and the engine that ran.
  returned: success
  type: dict
backup_id:
  description: The name under which the old files are kept.
  returned: changed, outside check mode
  type: str
"""

from typing import Any

from ansible_collections.railwright.fabric.plugins.module_utils.core.arguments import (
    VariablesModule,
    options_in,
    variables_spec,
)
from ansible_collections.railwright.fabric.plugins.module_utils.core.backup import new_backup_id
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.core.permit import PERMIT_SPEC, permit_in
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import guid
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.arguments import SECRETS
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.change import change
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.settings import VARIABLES, parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.sharp import settings as sharp

OPTIONS = {**VARIABLES, "sharp_state": sharp.VARIABLES["state"]}


def main() -> None:
    spec: dict[str, dict[str, Any]] = {
        **variables_spec(OPTIONS),
        **PERMIT_SPEC,
        "secrets": SECRETS,
        "guids_elsewhere": {"type": "dict"},
        "only_shared_secrets": {"type": "bool", "no_log": False},
        "backup_id": {"type": "str"},
    }
    module = VariablesModule(spec, supports_check_mode=True)
    params = module.params

    def work() -> dict[str, Any]:
        return change(
            Host(),
            parse_settings(options_in(params)),
            backup_id=params["backup_id"] or new_backup_id(),
            check_mode=module.check_mode,
            only_shared_secrets=bool(params["only_shared_secrets"]),
            elsewhere={key: list(map(guid, guids)) for key, guids in (params["guids_elsewhere"] or {}).items()},
            permit=permit_in(params),
        )

    finish(module, work)


if __name__ == "__main__":
    main()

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
options:
  routing_algorithm:
    description: >-
      An engine such as C(ar_updn) or C(ftree), or a list to try in order, which may end in C(no_fallback).
    type: raw
  adaptive_routing:
    description: >-
      C(true) or C(false). C(1), C(2), C(flowlet) and C(per_packet) all mean true; OpenSM has no flowlet switch.
    type: raw
  adaptive_routing_service_levels:
    description: >-
      The service levels, from 0 to 15, that adaptive routing is limited to.
    type: raw
  fabric_shape:
    description: >-
      C(fat_tree), the default, where C(adaptive) means C(ar_updn); or C(dragonfly_plus), for C(dfp2).
    type: raw
  root_guids:
    description: >-
      The root switches. A list of GUIDs, C(auto) to derive them from the fabric, or C(unmanaged).
    type: raw
  compute_guids:
    description: >-
      The port GUIDs of compute nodes, for C(ftree) and C(ar_ftree). Takes what O(root_guids) does.
    type: raw
  shield:
    description: >-
      Whether switches route around a failed link by themselves (SHIELD). Needs NVIDIA's OpenSM.
    type: raw
  congestion_control:
    description: >-
      Whether congestion control is on.
    type: raw
  congestion_control_policy:
    description: >-
      The text of the congestion control policy file. Needs NVIDIA's OpenSM.
    type: raw
  qos:
    description: >-
      Whether OpenSM programs service levels and arbitration. True by default if a policy is declared.
    type: raw
  qos_policy:
    description: >-
      The text of the QoS policy file.
    type: raw
  priority:
    description: >-
      This host's priority, from 0 to 15. The highest becomes master.
    type: raw
  master_priority:
    description: >-
      The priority taken on becoming master, which keeps a returning SM from taking over. NVIDIA only.
    type: raw
  partitions:
    description: >-
      A list of partitions, kept in a marked block of partitions.conf beside the site's own rules.
    type: raw
  limit_default_partition:
    description: >-
      Confirms that hosts may lose full membership of the default partition. False by default.
    type: raw
  options:
    description: >-
      Any other key that the installed OpenSM knows. Booleans are spelt as the key needs; null removes a key.
    type: raw
  known_managers:
    description: >-
      Port GUIDs of subnet managers outside the inventory that are not strangers.
    type: raw
  allow_missing_managers:
    description: >-
      Restart the master although another SM host is unreachable or left out. False by default.
    type: raw
  config_file:
    description: >-
      The path of opensm.conf. By default the one that the running or installed OpenSM reads.
    type: raw
  service:
    description: >-
      OpenSM's systemd unit. By default the one that it runs in, or else C(opensmd) or C(opensm).
    type: raw
  timeout:
    description: >-
      How long OpenSM has to come back, and the fabric to have a master. C(5m) by default.
    type: raw
  sharp_state:
    description: C(enabled) or C(disabled) sets C(sharp_enabled).
    type: raw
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

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.railwright.fabric.plugins.module_utils.core.backup import new_backup_id
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.core.permit import PERMIT_SPEC, permit_in
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import guid
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.arguments import SECRETS
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.change import change
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.settings import parse_settings

_SETTINGS = """
    routing_algorithm adaptive_routing adaptive_routing_service_levels fabric_shape root_guids compute_guids shield
    congestion_control congestion_control_policy qos qos_policy priority master_priority partitions
    limit_default_partition options known_managers allow_missing_managers config_file service timeout sharp_state
"""


def main() -> None:
    spec: dict[str, dict[str, Any]] = {
        **{name: {"type": "raw"} for name in _SETTINGS.split()},
        **PERMIT_SPEC,
        "secrets": SECRETS,
        "guids_elsewhere": {"type": "dict"},
        "only_shared_secrets": {"type": "bool", "no_log": False},
        "backup_id": {"type": "str"},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    params = module.params

    def work() -> dict[str, Any]:
        return change(
            Host(),
            parse_settings(params),
            backup_id=params["backup_id"] or new_backup_id(),
            check_mode=module.check_mode,
            only_shared_secrets=bool(params["only_shared_secrets"]),
            elsewhere={key: list(map(guid, guids)) for key, guids in (params["guids_elsewhere"] or {}).items()},
            permit=permit_in(params),
        )

    finish(module, work)


if __name__ == "__main__":
    main()

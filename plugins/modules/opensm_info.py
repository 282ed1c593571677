#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: opensm_info
author: The Railwright maintainers (!UNKNOWN)
short_description: Check OpenSM and SHARP on one subnet manager host
description:
  - Compares what is declared with the files, with what the running daemons loaded, and with the engine that OpenSM's
    log names. Lists the changes that the C(opensm) and C(sharp) roles would make.
extends_documentation_fragment:
  - railwright.fabric.common.read_only
  - railwright.fabric.opensm
options:
  sharp:
    description: The options of M(railwright.fabric.sharp) as one mapping. Without it, SHARP is not checked.
    type: dict
  sharp_secrets:
    description: Lines of sharp_am.cfg that hold a secret key. They appear in no output.
    type: list
    elements: str
  deep:
    description: Discover the fabric, to find GUIDs that derived root and compute-node files lack.
    type: bool
  with_managers:
    description: Also list the subnet managers on the fabric.
    type: bool
  wait:
    description: First wait, for up to two minutes, until a change that an interrupted run left going has ended.
    type: bool
"""

EXAMPLES = r"""
- name: See whether the declared engine really ran
  railwright.fabric.opensm_info:
    opensm:
      routing_algorithm: ftree
  become: true
  register: subnet_manager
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
  description: Under C(opensm), the state, the engine that ran and the C(candidate) settings. Under C(sharp), its state.
  returned: success
  type: dict
machine:
  description: The C(hostname) and C(boot_id) of the machine that answered.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.railwright.fabric.plugins.module_utils.core import startup  # noqa: F401
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.arguments import OPENSM_SPEC, SECRETS
from ansible_collections.railwright.fabric.plugins.module_utils.reader import read, request_for
from ansible_collections.railwright.fabric.plugins.module_utils.readers import manager


def main() -> None:
    spec = {
        **OPENSM_SPEC,
        "sharp": {"type": "dict"},
        "sharp_secrets": SECRETS,
        "deep": {"type": "bool"},
        "with_managers": {"type": "bool"},
        "wait": {"type": "bool"},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    finish(module, lambda: read(request_for(manager, module.params)))


if __name__ == "__main__":
    main()

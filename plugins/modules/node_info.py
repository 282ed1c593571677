#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_info
author: The Railwright maintainers (!UNKNOWN)
short_description: Judge all of a GPU node in one call
description:
  - Runs the judges of every role for GPU nodes on one reading of the node, with the pairs of O(gpudirect).
  - Changes nothing. A subject that cannot be read is unknown, and the others are still judged.
extends_documentation_fragment:
  - railwright.fabric.common.read_only
  - railwright.fabric.variables.node_info_options
options:
  deep:
    description: >-
      Whether to read each adapter's flash too, which takes a process for each. Default false.
    type: bool
"""

EXAMPLES = r"""
- name: Judge the node against the inventory
  railwright.fabric.node_info:
    settings: "{{ lookup('railwright.fabric.options', 'gpu_node') }}"
  become: true
"""

RETURN = r"""
findings:
  description: One verdict for each check, and one for each thing that is wrong.
  returned: success
  type: list
  elements: dict
changes:
  description: What those roles would change.
  returned: success
  type: list
  elements: dict
facts:
  description: By subject. C(node) has the platform, the rails with their GUIDs, and what SHARP needs of a node.
  returned: success
  type: dict
machine:
  description: The C(hostname) and C(boot_id) of the machine that answered.
  returned: success
  type: dict
"""

from ansible_collections.railwright.fabric.plugins.module_utils.core import startup  # noqa: F401
from ansible_collections.railwright.fabric.plugins.module_utils.core.arguments import options_in
from ansible_collections.railwright.fabric.plugins.module_utils.core.discreet import DiscreetModule
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.node.subjects import SUBJECTS
from ansible_collections.railwright.fabric.plugins.module_utils.reader import read, request_for
from ansible_collections.railwright.fabric.plugins.module_utils.readers import node


def main() -> None:
    spec = {name: {"type": "dict"} for name in (*SUBJECTS, "settings")}
    module = DiscreetModule({**spec, "deep": {"type": "bool"}}, supports_check_mode=True)
    finish(module, lambda: read(request_for(node, options_in(module.params))))


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: benchmark_node_info
author: The Railwright maintainers (!UNKNOWN)
short_description: Read what a benchmark needs to know of a GPU node
description:
  - Counts the GPUs and the InfiniBand rails, and reads the link rate from which pass marks are derived.
extends_documentation_fragment: railwright.fabric.common.read_only
options:
  ask_gpus:
    description: Also ask nvidia-smi whether a process is using a GPU, for a site whose scheduler cannot be asked.
    type: bool
  pairs:
    description: >-
      The NICs of a GPU, where the pairing that is derived is wrong. See M(railwright.fabric.gpudirect).
    type: raw
"""

EXAMPLES = r"""
- name: Read the node
  railwright.fabric.benchmark_node_info:
    ask_gpus: true
  become: true
"""

RETURN = r"""
findings:
  description: Always empty. The controller judges the facts.
  returned: success
  type: list
  elements: dict
changes:
  description: Always empty.
  returned: success
  type: list
  elements: dict
facts:
  description: Under C(benchmark), C(gpus), C(rails), C(link_gbps) and C(busy).
  returned: success
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Assessment
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import describe, finish
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import parse_pairs
from ansible_collections.railwright.fabric.plugins.module_utils.validation.readiness import read_node


def main() -> None:
    module = AnsibleModule({"ask_gpus": {"type": "bool"}, "pairs": {"type": "raw"}}, supports_check_mode=True)

    def work() -> dict[str, Any]:
        facts = read_node(Host(), module.params["ask_gpus"], parse_pairs(module.params))
        return describe(Assessment(facts={"benchmark": facts}))

    finish(module, work)


if __name__ == "__main__":
    main()

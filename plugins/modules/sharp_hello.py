#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sharp_hello
author: The Railwright maintainers (!UNKNOWN)
short_description: Prove on a compute node that a job gets a SHARP tree
description:
  - Runs NVIDIA's sharp_hello, which takes a tree from users' jobs for a moment. The verdict is a finding; with every
    tree in use it is C(unknown).
extends_documentation_fragment:
  - railwright.fabric.variables.sharp_hello_options
attributes:
  check_mode:
    description: Checks only that this node has sharp_hello, a suitable HCA, and IPoIB if needed. It takes no tree.
    support: full
  diff_mode:
    description: Shows no differences.
    support: none
options:
  pairs:
    description: This node's C(gpudirect_pairs), if it has any. They decide which adapters are rails.
    type: dict
  manager:
    description:
      - The master's facts under C(sharp), from M(railwright.fabric.opensm_info).
      - They tell check mode SHARP's release, and whether IPoIB is needed.
    type: dict
  wait:
    description: While no sharp_am has registered, try again for up to O(ready_timeout).
    type: bool
"""

EXAMPLES = r"""
- name: Prove SHARP, streaming included
  railwright.fabric.sharp_hello:
  register: hello
  failed_when: hello.findings | rejectattr('status', 'eq', 'ok') | list | length > 0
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
  description: Always empty.
  returned: success
  type: dict
"""

from typing import Any

from ansible_collections.railwright.fabric.plugins.module_utils.core.arguments import (
    VariablesModule,
    options_in,
    variables_spec,
)
from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Assessment
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import describe, finish
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import parse_pairs
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.hello import check_readiness, run_hello
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.settings import VARIABLES, parse_settings

OPTIONS = VARIABLES.only("streaming", "test_device", "prefix", "ready_timeout")


def main() -> None:
    spec: dict[str, dict[str, Any]] = {
        **variables_spec(OPTIONS),
        "pairs": {"type": "dict"},
        "manager": {"type": "dict"},
        "wait": {"type": "bool"},
    }
    module = VariablesModule(spec, supports_check_mode=True)

    def work() -> dict[str, Any]:
        options = options_in(module.params)
        host, settings, pairs = Host(), parse_settings(options), parse_pairs(options)
        if module.check_mode:
            return describe(Assessment(check_readiness(host, settings, pairs, module.params["manager"] or {})))
        return describe(Assessment([run_hello(host, settings, pairs, bool(module.params["wait"]))]))

    finish(module, work)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: nccl
author: The Railwright maintainers (!UNKNOWN)
short_description: Write NCCL's environment files from a node's own hardware
description:
  - Writes C(/etc/nccl.conf) with the node's InfiniBand rails and the settings for adaptive routing and SHARP.
  - Keeps the site's own keys, and reports what NCCL would misread, ignore or prefer to the file.
extends_documentation_fragment:
  - railwright.fabric.common.permit
  - railwright.fabric.common
  - railwright.fabric.variables.nccl_options
options:
  switch_over:
    description: >-
      Set by a rollout. C(prepare) only writes each new file beside the old one, and C(switch) then puts those in place
      and refuses any other write.
    type: str
    choices: [prepare, switch]
"""

EXAMPLES = r"""
- name: Write nccl.conf, and mount it in enroot containers
  railwright.fabric.nccl:
    adaptive_routing: true
    sharp: true
    env:
      NCCL_DEBUG: WARN
    enroot_mount: true
  become: true
"""

RETURN = r"""
findings:
  description: One verdict for each check, and one for each thing that is wrong.
  returned: success
  type: list
  elements: dict
changes:
  description: What was changed, or in check mode what would be.
  returned: success
  type: list
  elements: dict
facts:
  description: Under C(nccl), the values that must agree across nodes.
  returned: success
  type: dict
backup_id:
  description: The name under which the old values are kept on the host.
  returned: changed
  type: str
"""

from ansible_collections.railwright.fabric.plugins.module_utils.core.arguments import options_in, variables_spec
from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Assessment
from ansible_collections.railwright.fabric.plugins.module_utils.core.discreet import DiscreetModule
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.core.permit import PERMIT_SPEC
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import PAIRS, parse_pairs
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.assess import assess
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.settings import VARIABLES, parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.node.converge import (
    as_prepared,
    converge_role,
    prepare_role,
)
from ansible_collections.railwright.fabric.plugins.module_utils.node.hardware import read_hardware
from ansible_collections.railwright.fabric.plugins.module_utils.node.keeping import kept

OPTIONS = {**VARIABLES, **PAIRS}


def main() -> None:
    spec = {
        **variables_spec(OPTIONS),
        **PERMIT_SPEC,
        "backup_id": {"type": "str"},
        "switch_over": {"type": "str", "choices": ["prepare", "switch"]},
    }
    module = DiscreetModule(spec, supports_check_mode=True)
    params, options = module.params, options_in(module.params)

    def assess_host(host: Host) -> Assessment:
        hardware = read_hardware(host, parse_pairs(options))
        assessment = kept(host, "nccl", options, lambda given: assess(host, parse_settings(given), hardware))
        return as_prepared(host, assessment) if params["switch_over"] == "switch" else assessment

    act = prepare_role if params["switch_over"] == "prepare" else converge_role
    finish(module, lambda: act(module, "nccl", assess_host))


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: nccl
author: The Railwright maintainers (!UNKNOWN)
short_description: Write NCCL's environment files from a node's own hardware
description:
  - Writes C(/etc/nccl.conf) with the node's InfiniBand rails and what follows from the fabric's intent.
  - Keeps the site's own keys, and reports what NCCL would misread, ignore or prefer to the file.
extends_documentation_fragment:
  - railwright.fabric.common.permit
  - railwright.fabric.common
options:
  env:
    description: >-
      Variables to set over the derived ones, as in C({NCCL_DEBUG: WARN}). Null removes a key, the site's own too.
      Default is none.
    type: raw
  env_group:
    description: >-
      The same for a group of nodes, laid over the site-wide variables.
    type: raw
  env_host:
    description: >-
      The same for one node, laid over its group's.
    type: raw
  exclusive:
    description: >-
      Whether to remove the keys that are neither derived nor declared. Default false, which keeps and reports them.
    type: raw
  sharp_plugin:
    description: >-
      Whether jobs have NCCL's SHARP plugin. Set it to true where they bring it in their containers. Default is to
      look for it on the node.
    type: raw
  profile:
    description: >-
      Also write a shell profile. True means C(/etc/profile.d/railwright-nccl.sh); or give a path. Default false.
    type: raw
  docker_env:
    description: >-
      Also write a file for C(docker run --env-file). True means C(/etc/railwright/nccl.env); or give a path. Default
      false.
    type: raw
  enroot_env:
    description: >-
      Also write an environment file for enroot. True means C(/etc/enroot/environ.d/50-railwright-nccl.env); or give a
      path. Default false.
    type: raw
  pairs:
    description: >-
      The NICs of a GPU, where the pairing that is derived is wrong. See M(railwright.fabric.gpudirect).
    type: raw
  adaptive_routing:
    description: >-
      Whether the fabric routes adaptively. If not given, the keys that follow from it stay as they are.
    type: raw
  service_levels:
    description: >-
      The service levels that the fabric routes adaptively. Default is all.
    type: raw
  sharp:
    description: >-
      Whether SHARP is enabled on the fabric. If not given, C(NCCL_COLLNET_ENABLE) stays as it is.
    type: raw
  hold_fleet_wide:
    description: >-
      Whether to leave as they are the keys that must agree across the ranks of a job, so that a later run can change
      them on all nodes at once. Default false.
    type: raw
  switch_over:
    description: >-
      Set by a rollout. C(prepare) only writes each new file beside the old one, and C(switch) then puts those in place
      and refuses any other write.
    type: str
    choices: [prepare, switch]
"""

EXAMPLES = r"""
- name: Write nccl.conf, and the same for enroot containers
  railwright.fabric.nccl:
    adaptive_routing: true
    sharp: true
    env:
      NCCL_DEBUG: WARN
    enroot_env: true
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

from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Assessment
from ansible_collections.railwright.fabric.plugins.module_utils.core.discreet import DiscreetModule
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.core.permit import PERMIT_SPEC
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import parse_pairs
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.assess import assess
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.node.converge import (
    as_prepared,
    converge_role,
    prepare_role,
)
from ansible_collections.railwright.fabric.plugins.module_utils.node.hardware import read_hardware

OPTIONS = (
    "env",
    "env_group",
    "env_host",
    "exclusive",
    "sharp_plugin",
    "profile",
    "docker_env",
    "enroot_env",
    "pairs",
    "adaptive_routing",
    "service_levels",
    "sharp",
    "hold_fleet_wide",
)


def main() -> None:
    spec = {
        **{name: {"type": "raw"} for name in OPTIONS},
        **PERMIT_SPEC,
        "backup_id": {"type": "str"},
        "switch_over": {"type": "str", "choices": ["prepare", "switch"]},
    }
    module = DiscreetModule(spec, supports_check_mode=True)
    params = module.params

    def assess_host(host: Host) -> Assessment:
        assessment = assess(host, parse_settings(params), read_hardware(host, parse_pairs(params)))
        return as_prepared(host, assessment) if params["switch_over"] == "switch" else assessment

    act = prepare_role if params["switch_over"] == "prepare" else converge_role
    finish(module, lambda: act(module, "nccl", assess_host))


if __name__ == "__main__":
    main()

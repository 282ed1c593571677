#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Drains, resumes or reads nodes in the job scheduler."""

from __future__ import annotations

DOCUMENTATION = r"""
module: scheduler_nodes
author: The Railwright maintainers (!UNKNOWN)
short_description: Drain and resume nodes without ending a job
description:
  - Runs on a host that has the scheduler's commands. It waits for no job and ends none.
  - With Slurm, a node that is out of service for another reason than O(own_reason) is left as it is.
extends_documentation_fragment:
  - railwright.fabric.common.permit
options:
  scheduler:
    description: Slurm, or the site's own O(commands).
    type: str
    choices: [slurm, command]
    required: true
  commands:
    description: The commands C(drain), C(wait), C(resume) and C(available), each a list of words.
    type: dict
  variables:
    description: Environment variables for the scheduler's commands, each as C(NAME=value). They are not logged.
    type: list
    elements: str
  nodes:
    description: The nodes, as the scheduler names them.
    type: list
    elements: str
    required: true
  state:
    description: Drain the nodes, resume them, or only read them.
    type: str
    choices: [drained, resumed, query]
    required: true
  reason:
    description: Why they are drained. O(own_reason), if not given.
    type: str
  own_reason:
    description: The reason that marks a node as drained by the caller.
    type: str
    required: true
  own_prefix:
    description: With Slurm, any reason that begins with this is the caller's too.
    type: str
attributes:
  check_mode:
    description: Reports whether a node would change.
    support: full
  diff_mode:
    description: Shows no difference.
    support: none
"""

EXAMPLES = r"""
- name: Drain two nodes
  railwright.fabric.scheduler_nodes:
    scheduler: slurm
    nodes: [r01n01, r01n02]
    state: drained
    own_reason: new cables
"""

RETURN = r"""
nodes:
  description: For each node that the scheduler knows, C(in_service), C(busy), C(starting), C(reason) and C(hostname).
  returned: success
  type: dict
other_gpu_nodes:
  description: The nodes with GPUs that Slurm knows and O(nodes) does not name, each with its host name.
  returned: success
  type: dict
clock:
  description: The host's time, in seconds since 1970.
  returned: success
  type: float
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.core.permit import PERMIT_SPEC, clock, permit_in
from ansible_collections.railwright.fabric.plugins.module_utils.rollout.schedulers import Commands, Slurm


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "scheduler": {"type": "str", "choices": ["slurm", "command"], "required": True},
            "commands": {"type": "dict"},
            "variables": {"type": "list", "elements": "str", "no_log": True},
            "nodes": {"type": "list", "elements": "str", "required": True},
            "state": {"type": "str", "choices": ["drained", "resumed", "query"], "required": True},
            "reason": {"type": "str"},
            "own_reason": {"type": "str", "required": True},
            "own_prefix": {"type": "str"},
            **PERMIT_SPEC,
        },
        required_if=[("scheduler", "command", ["commands"])],
        supports_check_mode=True,
    )
    options = module.params
    reason = options["reason"] or options["own_reason"]
    host = Host().with_variables(options["variables"])
    slurm = Slurm(host, options["own_reason"], options["own_prefix"])
    scheduler = slurm if options["scheduler"] == "slurm" else Commands(host, options["commands"])

    def work() -> dict[str, Any]:
        nodes = scheduler.query(options["nodes"])
        to_drain = scheduler.to_drain(nodes, reason) if options["state"] == "drained" else []
        to_resume = scheduler.to_resume(nodes) if options["state"] == "resumed" else []
        if (to_drain or to_resume) and not module.check_mode:
            permit_in(options).require_time()
            scheduler.drain(to_drain, reason)
            scheduler.resume(to_resume)
            nodes = scheduler.query(options["nodes"])
        states = {name: vars(node) for name, node in nodes.items()}
        return {
            "changed": bool(to_drain or to_resume),
            "nodes": states,
            "other_gpu_nodes": slurm.other_gpu_nodes,
            "clock": clock(),
        }

    finish(module, work)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The manual page of an action that runs on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: rollout_step
author: The Railwright maintainers (!UNKNOWN)
short_description: Take one step of a rollout
description:
  - Makes the decisions of the C(rollout) role, and keeps its journal.
  - For that role alone, and not a stable interface. Import the playbook C(railwright.fabric.site) instead.
options:
  step:
    description: The name of the step.
    type: str
    required: true
  mode:
    description: What the run does.
    type: str
    choices: [apply, rollback, admit]
  plan_only:
    description: Whether the run ends with its plan.
    type: bool
  host:
    description: The subnet manager, or other host that stores the lock, to which the task is delegated.
    type: str
  scheduler_host:
    description: The host to which the task is delegated, to ask the scheduler.
    type: str
  surveyed:
    description: Whether the run has read the GPU nodes.
    type: bool
  message:
    description: Why a task has failed.
    type: str
  release:
    description: The id of a holder whose lock is to be released.
    type: str
  rollout:
    description: The id of the rollout to describe.
    type: str
  count:
    description: How many windows to list.
    type: int
"""

EXAMPLES = r"""
- name: Judge the stage
  railwright.fabric.rollout_step:
    step: change
  run_once: true
"""

RETURN = r"""
railwright_outcome:
  description: How the rollout ended, and why.
  returned: from the last step
  type: dict
"""

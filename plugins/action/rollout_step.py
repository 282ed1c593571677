# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Takes one step of a rollout."""

from __future__ import annotations

from typing import Any

from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.task import ControllerAction, Task
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.steps.table import take_step


class ActionModule(ControllerAction):
    def work(self, task: Task) -> dict[str, Any]:
        return take_step(task)

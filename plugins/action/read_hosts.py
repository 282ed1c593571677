# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads the play's hosts over ssh, without a worker and a module for each."""

from __future__ import annotations

from typing import Any

from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.logins import Logins
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.run_state import NO_HOSTS, RunState
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.task import ControllerAction, Task
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.hostnames import by_reason
from ansible_collections.railwright.fabric.plugins.plugin_utils.survey.direct.fan_out import FanOut


class ActionModule(ControllerAction):
    _VALID_ARGS = frozenset({"dump"})

    def work(self, task: Task) -> dict[str, Any]:
        left = FanOut(task, Logins(self._task, self._templar, self.inventory, task.site)).run()
        for line in by_reason(left.reasons):
            task.show(f"Read by the module: {line}")
        state = RunState.load(task.directory)
        state.unread_nodes, state.unread_managers = left.nodes or [NO_HOSTS], left.managers or [NO_HOSTS]
        state.is_fabric_unread = left.has_fabric
        state.save(task.directory)
        return {}

# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Turns --limit and --rack into host names."""

from __future__ import annotations

from typing import Any

from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.task import ControllerAction, Task
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.limits import select


class ActionModule(ControllerAction):
    def work(self, task: Task) -> dict[str, Any]:
        self.inventory.require_parsed()
        selection = select(task.site, task.arguments["limit"], task.arguments["racks"], self.inventory.match)
        return {"railwright_selection": vars(selection)}

# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judges the inventory, and contacts no host."""

from __future__ import annotations

import json
from typing import Any

from ansible_collections.railwright.fabric.plugins.plugin_utils import records
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.task import ControllerAction, Task
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.limits import require_matches
from ansible_collections.railwright.fabric.plugins.plugin_utils.lint.run import lint


class ActionModule(ControllerAction):
    def work(self, task: Task) -> dict[str, Any]:
        require_matches(task.site, task.site.get("ansible_limit") or "", self.inventory.match)
        return {"railwright_report": json.dumps(records.dump(lint(task.site, task.play_hosts)))}

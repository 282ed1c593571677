# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hands the runner what an export needs, and contacts no host."""

from __future__ import annotations

import json
from typing import Any

from ansible_collections.railwright.fabric.plugins.plugin_utils import records
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.task import ControllerAction, Task
from ansible_collections.railwright.fabric.plugins.plugin_utils.export import describe_cluster
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.limits import require_matches


class ActionModule(ControllerAction):
    def work(self, task: Task) -> dict[str, Any]:
        self.inventory.require_parsed()
        require_matches(task.site, task.site.get("ansible_limit") or "", self.inventory.match)
        return {"railwright_cluster": json.dumps(records.dump(describe_cluster(task, task.arguments["wanted"])))}

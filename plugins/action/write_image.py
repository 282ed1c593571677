# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Writes into a node image on the controller, and contacts no host."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.task import ControllerAction, Task
from ansible_collections.railwright.fabric.plugins.plugin_utils.image import write_image
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.limits import require_matches
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.preflight import check_inventory


class ActionModule(ControllerAction):
    _supports_check_mode = False

    def work(self, task: Task) -> dict[str, Any]:
        self.inventory.require_parsed()
        require_matches(task.site, task.site.get("ansible_limit") or "", self.inventory.match)
        warnings = check_inventory(task.site, task.play_hosts, "gpu_nodes")
        written = write_image(task.site, task.play_hosts, Path(task.arguments["root"]))
        return {"changed": True, "railwright_image": {**written, "notes": warnings + written["notes"]}}

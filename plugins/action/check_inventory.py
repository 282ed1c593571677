# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Checks the inventory, and begins the run's state."""

from __future__ import annotations

from typing import Any

from ansible_collections.railwright.fabric.plugins.plugin_utils.preflight import check_inventory
from ansible_collections.railwright.fabric.plugins.plugin_utils.run_state import NO_HOSTS, RunState
from ansible_collections.railwright.fabric.plugins.plugin_utils.site import GROUP_VARIABLES
from ansible_collections.railwright.fabric.plugins.plugin_utils.task import ControllerAction, Task


class ActionModule(ControllerAction):
    def work(self, task: Task) -> dict[str, Any]:
        for warning in check_inventory(task.site, task.play_hosts):
            task.warn(warning)
        state = RunState()
        for group in GROUP_VARIABLES:
            setattr(state, group, task.site.group_name(group) if task.site.group(group) else NO_HOSTS)
        state.save(task.directory)
        members = {host for group in GROUP_VARIABLES for host in task.site.group(group)}
        return {"railwright_host_count": len(members.intersection(task.play_hosts))}

# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Checks the inventory, and begins the run's state."""

from __future__ import annotations

import gc
from typing import Any

from ansible.plugins.loader import action_loader, filter_loader, lookup_loader

from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.run_state import NO_HOSTS, RunState
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.task import ControllerAction, Task
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.limits import require_matches
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.preflight import check_inventory
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.roles import preload, role_options
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.site import GROUP_VARIABLES
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.connections import forget_groups, keep_groups

# Ansible loads an action in its main process, and every playbook begins with this one.
preload()
action_loader.get("railwright.fabric.judge", class_only=True)
filter_loader.get("default")
lookup_loader.get("railwright.fabric.options")
# Otherwise each worker's garbage collector walks, and so copies, all that it inherited from the main process.
gc.freeze()


class ActionModule(ControllerAction):
    def work(self, task: Task) -> dict[str, Any]:
        self.inventory.require_parsed()
        require_matches(task.site, task.site.get("ansible_limit") or "", self.inventory.match)
        for warning in check_inventory(task.site, task.play_hosts, task.arguments.get("needs")):
            task.warn(warning)
        # Here each node's variables are at hand already.
        if set(task.play_hosts).issuperset(task.site.group("gpu_nodes")):
            keep_groups(task.site, task.directory)
        else:
            forget_groups(task.directory)
        state = RunState()
        for group in GROUP_VARIABLES:
            setattr(state, group, task.site.group_name(group) if task.site.group(group) else NO_HOSTS)
        nodes = [host for host in task.site.group("gpu_nodes")[:1] if host in task.play_hosts]
        if nodes and state.subnet_managers == NO_HOSTS and role_options("firmware", task.site.of(nodes[0]))["has_ufm"]:
            state.ufm_reader = nodes[0]
        state.save(task.directory)
        members = {host for group in GROUP_VARIABLES for host in task.site.group(group)}
        return {"railwright_host_count": len(members.intersection(task.play_hosts))}

# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs a module that judges a host. meta/runtime.yml says which those are."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action.normal import ActionModule as ModuleAction
from ansible.utils.display import Display

# From -vvv on, Ansible prints the whole result as usual.
_BRIEF_LEVELS = (1, 2)


class ActionModule(ModuleAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        display = Display()
        if display.verbosity in _BRIEF_LEVELS and "findings" in result and not self._task.no_log:
            # Only now, since each worker would compile it anew.
            from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.results import answer_in
            from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.brief import brief_lines

            answer, host = answer_in(result), self._task.delegate_to or (task_vars or {})["inventory_hostname"]
            # With the module's name, since the task's own heading may be printed only after this.
            title = f"{self._task.action.rpartition('.')[2]} on {host}"
            display.display("\n".join(brief_lines(title, answer.changes, answer.findings)))
            # As Ansible's own setup module does: the result is registered whole, and not printed.
            result["_ansible_verbose_override"] = True
        return result

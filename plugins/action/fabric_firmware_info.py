# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads the firmware of a whole fabric's switches: from UFM where there is one, or else in-band."""

from __future__ import annotations

from typing import Any

from ansible_collections.railwright.fabric.plugins.module_utils.core.values import Options, boolean
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.task import ControllerAction, Task
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.firmware import fabric_request


class ActionModule(ControllerAction):
    _VALID_ARGS = frozenset({"deep"})

    def work(self, task: Task) -> dict[str, Any]:
        request = fabric_request(task.site, _is_deep(task))
        if callable(request):
            return request()
        settings = dict(request.options)
        own = {name: settings.pop(name) for name in ("skip", "opensm")}
        result = task.execute("switch_firmware_info", {"settings": settings, **own})
        return {name: result[name] for name in ("findings", "changes", "facts")}


def _is_deep(task: Task) -> bool:
    arguments = Options("drift", task.arguments)
    deep = arguments.read("deep", boolean, False)
    arguments.finish()
    return deep

# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads the firmware of a whole fabric's switches: from UFM where there is one, or else in-band."""

from __future__ import annotations

from typing import Any

from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Assessment
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import describe, printable
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import Options, boolean
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.settings import SWITCH_VARIABLES
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.task import ControllerAction, Task
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.roles import role_options
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.firmware import intent_of
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.topology import which_opensm
from ansible_collections.railwright.fabric.plugins.plugin_utils.switches import ufm_survey


class ActionModule(ControllerAction):
    _VALID_ARGS = frozenset({"deep"})

    def work(self, task: Task) -> dict[str, Any]:
        site, managed = task.site, task.site.group("ib_switches")
        settings, _, ufm = intent_of(site)
        if ufm:
            routing = parse_settings(role_options("opensm", site.fabric()))
            return dict(printable(describe(ufm_survey.assess(ufm, settings, routing, managed))))
        if not (settings.in_band and _is_deep(task)):  # The report lists it as not checked.
            return describe(Assessment(facts={"switch_firmware_skipped": True}))

        options = {**site.declared(SWITCH_VARIABLES), "port": site.get("topology_port")}
        result = task.execute(
            "switch_firmware_info", {"settings": options, "skip": managed, "opensm": which_opensm(site)}
        )
        return {name: result[name] for name in ("findings", "changes", "facts")}


def _is_deep(task: Task) -> bool:
    arguments = Options("drift", task.arguments)
    deep = arguments.read("deep", boolean, False)
    arguments.finish()
    return deep

"""The firmware role's options. Logins are checked here but never returned, since options appear in verbose output."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...module_utils.core.values import Options
from ...module_utils.firmware.settings import SwitchSettings
from ...module_utils.firmware.settings import read_switch_settings as read_settings
from ..inventory.site import Site
from ..switches.access import SshAccess, UfmAccess, read_ssh_access, read_ufm_access


class Intent(NamedTuple):
    settings: SwitchSettings
    ssh: SshAccess
    ufm: UfmAccess | None


def intent_of(site: Site) -> Intent:
    declared = Options("firmware", site.role("firmware"))
    intent = Intent(read_settings(declared), read_ssh_access(declared), read_ufm_access(declared))
    declared.finish()
    return intent


def options(site: Site) -> dict[str, Any]:
    intent, is_switch = intent_of(site), site.belongs_to("ib_switches")
    return {
        "minimum": site.get("firmware_minimum"),
        "pinned": site.get("firmware_pinned"),
        "allow_old": intent.settings.required.allow_old,
        "pairs": site.get("gpudirect_pairs"),
        "is_switch": is_switch,
        # A host in none of our groups is in someone else's playbook, which chose it for its adapters.
        "has_adapters": site.belongs_to("gpu_nodes") or not (is_switch or site.belongs_to("subnet_managers")),
        "subnet_managers": site.group("subnet_managers"),
        "has_ufm": intent.ufm is not None,
    }

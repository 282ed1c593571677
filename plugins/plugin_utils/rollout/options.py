"""What the rollout role's tasks need of its settings."""

from __future__ import annotations

from typing import Any

from ..inventory.site import Site
from .settings import VARIABLES as VARIABLES
from .settings import fabric_settings, host_settings


def options(site: Site) -> dict[str, Any]:
    settings = fabric_settings(site)
    return {
        "gate_commands": host_settings(site).gate_commands,
        "gate_timeout": settings.gate_timeout,
        "change_timeout": settings.change_timeout,
        "reboot_timeout": settings.reboot_timeout,
    }

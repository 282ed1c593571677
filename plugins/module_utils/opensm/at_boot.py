"""Whether OpenSM comes back after a reboot of its host."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Optional

from ..core.boot import find_obstacle
from ..core.findings import Finding
from ..core.host import Host
from ..core.services import is_enabled, read_unit
from ..core.unit_files import read_unit_files
from . import checks
from .installation import HOW_TO_ADOPT, Installation
from .settings import Settings


@dataclass(frozen=True)
class AtBoot:
    finding: Finding
    to_enable: Optional[str] = None


def judge_boot(host: Host, settings: Settings, installation: Installation) -> AtBoot:
    unit = installation.unit
    if unit is None:
        message = "OpenSM was not started by a systemd unit, so nothing shows that it starts at boot."
        return AtBoot(checks.BOOT("unknown", message, fix=HOW_TO_ADOPT))
    starter = _starter(host, unit)
    for name in dict.fromkeys([starter, unit]):
        obstacle = find_obstacle(host, name)
        # A unit that is not running has proved nothing, and has a finding of its own.
        if obstacle and (obstacle.status == "fault" or installation.process):
            return AtBoot(obstacle.as_finding(checks.BOOT, name))
    if is_enabled(host, starter):
        return AtBoot(checks.BOOT("ok", "OpenSM starts at boot."))
    message, subject = "OpenSM's unit is disabled, so it would not start at boot.", f"{starter}.service"
    if _lacks_run_levels(host, starter):
        fix = (
            f"Write `# Default-Start: 2 3 4 5` in the header of /etc/init.d/{starter}, then run on this host: "
            f"sudo systemctl enable {starter}"
        )
        message = "OpenSM would not start at boot, and cannot be enabled: its init script names no run level."
        return AtBoot(checks.BOOT("fault", message, subject=subject, fix=fix))
    if settings.declares_routing:
        return AtBoot(checks.BOOT("drift", message, subject=subject, expected="enabled", actual="disabled"), starter)
    return AtBoot(
        checks.BOOT("fault", message, subject=subject, fix=f"Run on this host: sudo systemctl enable {starter}")
    )


def _lacks_run_levels(host: Host, unit: str) -> bool:
    """NVIDIA's opensmd is an init script. Debian's update-rc.d refuses to enable one without a Default-Start."""
    script = host.read_text(f"/etc/init.d/{unit}")
    if script is None or read_unit_files(host, unit).main or not host.which("update-rc.d"):
        return False
    return not re.search(r"(?m)^#\s*Default-Start:.*\b[2-5S]\b", script)


def _starter(host: Host, unit: str) -> str:
    """Debian's opensm.service starts an instance of opensm@.service on each port."""
    base, is_instance, _ = unit.partition("@")
    return base if is_instance and not is_enabled(host, unit) and read_unit(host, base).exists else unit

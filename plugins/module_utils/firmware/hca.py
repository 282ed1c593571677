"""Judges the firmware of a host's adapters, however it was read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Optional

from ..core.findings import Finding
from . import checks
from .chips import BY_FAMILY
from .requirement import shortfalls
from .settings import FirmwareSettings
from .versions import Version


@dataclass(frozen=True)
class Hca:
    name: str
    running: Optional[Version]
    psid: Optional[str] = None
    flashed: Optional[Version] = None
    # Storage and management adapters take no part in SHARP or in jobs' routing.
    rail: bool = True


def judge_versions(settings: FirmwareSettings, hcas: Sequence[Hca]) -> list[Finding]:
    findings = [finding for hca in hcas for finding in _judge_version(settings, hca)]
    failed = {finding.check for finding in findings if finding.status != "advice"}
    if not hcas:
        fix = "Load the mlx5_ib driver, and look for the adapters in `lspci -d 15b3:`."
        return [checks.MINIMUM("unknown", "There is no RDMA device to read firmware from.", fix=fix)]
    if checks.MINIMUM.name not in failed:
        findings.append(checks.MINIMUM("ok", "No adapter's firmware is older than its minimum."))
    if settings.pinned and checks.PINNED.name not in failed and all(hca.running for hca in hcas):
        findings.append(checks.PINNED("ok", "No adapter's firmware differs from its pinned version."))
    return findings


def judge_flash(hcas: Sequence[Hca]) -> list[Finding]:
    """Judges only the adapters whose flash was read."""
    read = [hca for hca in hcas if hca.flashed and hca.running]
    findings = [
        checks.PENDING(
            "fault",
            f"Firmware {hca.flashed} is flashed, but {hca.running} still runs.",
            subject=hca.name,
            configured=str(hca.flashed),
            actual=str(hca.running),
        )
        for hca in read
        if hca.flashed != hca.running
    ]
    return findings or ([checks.PENDING("ok", "The flashed firmware is the running one.")] if read else [])


def summarise(hcas: Sequence[Hca]) -> list[dict[str, Any]]:
    """One entry for each PSID and version."""
    alike: dict[tuple[Version, Optional[str]], list[str]] = {}
    for hca in hcas:
        if hca.running:
            alike.setdefault((hca.running, hca.psid), []).append(hca.name)
    return [
        {"chip": _title(running), "psid": psid, "running": str(running), "devices": names}
        for (running, psid), names in alike.items()
    ]


def _title(version: Version) -> str:
    chip = BY_FAMILY.get(version.family)
    return chip.title if chip else f"{version.family}.x"


def _judge_version(settings: FirmwareSettings, hca: Hca) -> list[Finding]:
    if hca.running is None:
        fix = "Look for driver errors in dmesg, and query the device with `flint -d DEVICE query`."
        # It may be too old.
        blocks = ("sharp",) if hca.rail and not settings.allow_old else ()
        message = "The running firmware version cannot be read."
        return [checks.MINIMUM("unknown", message, subject=hca.name, fix=fix, blocks=blocks)]
    return [
        (checks.PINNED if shortfall.source == "pinned" else checks.MINIMUM)(
            "fault" if hca.rail or shortfall.source != "default" else "advice",
            shortfall.message,
            subject=hca.name,
            expected=shortfall.expected,
            actual=str(hca.running),
            blocks=shortfall.blocks if hca.rail else (),
        )
        for shortfall in shortfalls(settings, hca.running, hca.psid)
    ]

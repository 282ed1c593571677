"""One switch chip's firmware as it was read, and the verdict on it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Optional

from ...core.assessment import Assessment
from ...core.findings import Finding
from ..chips import BY_FAMILY
from ..requirement import pin_for, shortfalls
from ..settings import FirmwareSettings
from ..versions import Version, read_version
from . import checks

FACTS = "switch_firmware"
# MLNX-OS releases are 3.x and NVOS releases 25.x. No switch chip has either number.
_OPERATING_SYSTEM_FAMILIES = (3, 25)


@dataclass(frozen=True)
class ChipFirmware:
    switch: Optional[str]
    # Which chip it is: a GUID, or a module of the switch such as MGMT.
    subject: Optional[str] = None
    running: Optional[Version] = None
    flashed: Optional[Version] = None
    psid: Optional[str] = None
    # Why `running` is not known.
    problem: Optional[str] = None


def reported(switch: Optional[str], subject: Optional[str], text: object, psid: Optional[str] = None) -> ChipFirmware:
    """A reading from what a switch or UFM reports as the chip's firmware. It is sometimes another version."""
    version = read_version(text if isinstance(text, str) else None)
    chip = BY_FAMILY.get(version.family) if version else None
    if version is None:
        problem = "No firmware version was given."
    elif version.family in _OPERATING_SYSTEM_FAMILIES:
        problem = f"{version} is a release of the switch's operating system, not its chip's firmware."
    elif chip and chip.kind != "switch":
        problem = f"{version} is a {chip.title} version, not a switch's."
    else:
        return ChipFirmware(switch, subject, version, psid=psid)
    return ChipFirmware(switch, subject, problem=problem)


def assess_readings(settings: FirmwareSettings, readings: Sequence[ChipFirmware]) -> Assessment:
    by_switch: dict[Optional[str], list[ChipFirmware]] = {}
    for reading in readings:
        by_switch.setdefault(reading.switch, []).append(reading)
    findings = [finding for chips in by_switch.values() for finding in _judge_switch(settings, chips)]
    versions = _versions(readings)
    return Assessment(findings, facts={FACTS: versions} if versions else {})


def unread(settings: FirmwareSettings, problem: str, reading: Optional[ChipFirmware] = None) -> Finding:
    """Unknown firmware may be too old, so it blocks SHARP just as old firmware does."""
    return checks.READ(
        "unknown",
        problem,
        host=reading.switch if reading else None,
        subject=reading.subject if reading else None,
        blocks=() if settings.allow_old else ("sharp",),
    )


def _judge_switch(settings: FirmwareSettings, chips: Sequence[ChipFirmware]) -> list[Finding]:
    """A switch passes a check only if all of its chips were read, and pass."""
    findings = [finding for chip in chips for finding in _judge_chip(settings, chip)]
    versions = [chip.running for chip in chips if chip.running]
    if len(versions) < len(chips):
        return findings
    passes = {checks.READ: "The firmware was read.", checks.MINIMUM: "The firmware meets its minimum."}
    if any(chip.running and pin_for(settings, chip.running, chip.psid) for chip in chips):
        passes[checks.PINNED] = "The firmware is the pinned version."
    failed = {finding.check for finding in findings}
    actual = ", ".join(map(str, sorted(set(versions))))
    return findings + [
        check("ok", message, host=chips[0].switch, actual=actual)
        for check, message in passes.items()
        if check.name not in failed
    ]


def _judge_chip(settings: FirmwareSettings, chip: ChipFirmware) -> list[Finding]:
    if chip.running is None:
        return [unread(settings, chip.problem or "No firmware version was given.", chip)]
    running = str(chip.running)
    findings = [
        (checks.PINNED if short.source == "pinned" else checks.MINIMUM)(
            "fault",
            short.message,
            host=chip.switch,
            subject=chip.subject,
            expected=short.expected,
            actual=running,
            blocks=short.blocks,
        )
        for short in shortfalls(settings, chip.running, chip.psid)
    ]
    if chip.running.family not in BY_FAMILY and chip.psid not in settings.minimum:
        message = f"Firmware {running} is for a chip that Railwright has no minimum for."
        fix = "Set a minimum for the switch's PSID in firmware_minimum."
        findings.append(checks.MINIMUM("advice", message, host=chip.switch, subject=chip.subject, fix=fix))
    if chip.flashed and chip.flashed != chip.running:
        findings.append(
            checks.PENDING(
                "fault",
                f"Firmware {chip.flashed} is in the flash, but {running} runs until a reset.",
                host=chip.switch,
                subject=chip.subject,
                configured=str(chip.flashed),
                actual=running,
            )
        )
    return findings


def _versions(readings: Sequence[ChipFirmware]) -> list[dict[str, Optional[str]]]:
    """`subject` is given only where the switch's name does not say which chip is meant."""
    names = Counter(reading.switch for reading in readings)
    return [
        {
            "switch": reading.switch,
            "version": str(reading.running),
            **({"subject": reading.subject} if names[reading.switch] > 1 else {}),
        }
        for reading in readings
        if reading.running
    ]

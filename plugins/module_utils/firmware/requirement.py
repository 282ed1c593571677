"""Whether one device's firmware is what the site asks for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Optional

from .chips import BY_FAMILY
from .settings import FirmwareSettings
from .versions import Version, declared_version

Source = Literal["default", "declared", "pinned"]

# The defaults come from SHARP's release notes. No minimum is published for adaptive routing.
_BLOCKED: dict[Source, tuple[str, ...]] = {
    "default": ("sharp",),
    "declared": ("sharp", "adaptive_routing"),
    "pinned": ("sharp", "adaptive_routing"),
}


@dataclass(frozen=True)
class Shortfall:
    source: Source
    # For a finding: "28.38.1900 or later", or the pinned version.
    expected: str
    message: str
    blocks: tuple[str, ...]


def shortfalls(settings: FirmwareSettings, running: Version, psid: Optional[str] = None) -> list[Shortfall]:
    """What is wrong with this version: nothing, the minimum, the pin or both."""
    chip = BY_FAMILY.get(running.family)
    title = f"{chip.title} firmware" if chip else "Firmware"
    wanted: list[tuple[Source, Optional[Version]]] = [("pinned", pin_for(settings, running, psid))]
    declared = _entries(settings.minimum, running, psid)
    if declared:
        wanted.insert(0, ("declared", declared[0]))
    elif chip and chip.default_minimum:
        wanted.insert(0, ("default", declared_version(chip.default_minimum)))

    found = []
    for source, version in wanted:
        problem = version and _problem(source, version, running)
        if version and problem:
            # Firmware that is newer than its pin is a finding, but does not block a feature.
            blocks = _BLOCKED[source] if running < version and not settings.allow_old else ()
            expected = str(version) if source == "pinned" else f"{version} or later"
            found.append(Shortfall(source, expected, f"{title} {running} {problem}.", blocks))
    return found


def pin_for(settings: FirmwareSettings, running: Version, psid: Optional[str]) -> Optional[Version]:
    return next(iter(_entries(settings.pinned, running, psid)), None)


def _entries(table: Mapping[str, Optional[Version]], running: Version, psid: Optional[str]) -> list[Optional[Version]]:
    """The entries that apply to a device. The one for its PSID comes first, and overrides the one for its chip."""
    chip = BY_FAMILY.get(running.family)
    return [table[key] for key in (psid, chip.name if chip else None) if key and key in table]


def _problem(source: Source, wanted: Version, running: Version) -> Optional[str]:
    if wanted.family != running.family:
        return f"cannot be compared with {wanted}, which is declared for its PSID but is for another chip"
    if source == "pinned":
        return None if running == wanted else f"is not the pinned {wanted}"
    return f"is older than the {source} minimum, {wanted}" if running < wanted else None

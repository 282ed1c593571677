"""The firmware that a site asks for, for adapters and switches alike."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Optional

from ..core.values import Options, boolean, duration, integer, mapping, suggestion
from .chips import BY_FAMILY, BY_NAME, Chip, chip_named, plain_name
from .versions import Version, declared_version

_PSID = re.compile(r"[A-Z][A-Z0-9_]{2}[A-Z0-9_]*[0-9]{4}[A-Z0-9_]*")


@dataclass(frozen=True)
class FirmwareSettings:
    # Both are keyed by chip name or PSID. None lifts the requirement, a default one too.
    minimum: Mapping[str, Optional[Version]] = field(default_factory=dict)
    pinned: Mapping[str, Optional[Version]] = field(default_factory=dict)
    # Old firmware is still reported, but blocks nothing.
    allow_old: bool = False


def read_settings(options: Options) -> FirmwareSettings:
    """For a caller that reads more of the role's options, and calls `finish` itself."""
    return FirmwareSettings(
        minimum=_versions(options, "minimum"),
        pinned=_versions(options, "pinned"),
        allow_old=options.read("allow_old", boolean, False),
    )


def parse_settings(values: Mapping[str, Any]) -> FirmwareSettings:
    options = Options("firmware", values)
    settings = read_settings(options)
    options.finish()
    return settings


@dataclass(frozen=True)
class SwitchSettings:
    required: FirmwareSettings = field(default_factory=FirmwareSettings)
    # For one switch, or one request to UFM.
    timeout: int = 30
    in_band: bool = True
    # Management datagrams have no flow control, so many queries at once lose answers.
    parallel: int = 8


def read_switch_settings(options: Options) -> SwitchSettings:
    default = SwitchSettings()
    return SwitchSettings(
        required=read_settings(options),
        timeout=options.read("timeout", _time_limit, default.timeout),
        in_band=options.read("in_band", boolean, default.in_band),
        parallel=options.read("parallel", integer(1, 64), default.parallel),
    )


def parse_switch_settings(values: Mapping[str, Any]) -> SwitchSettings:
    options = Options("firmware", values)
    settings = read_switch_settings(options)
    options.finish()
    return settings


def _time_limit(value: Any) -> int:
    seconds = duration(value)
    if not 1 <= seconds <= 3600:
        raise ValueError(f"{value!r} is not between 1s and 1h.")
    return seconds


def _versions(options: Options, name: str) -> dict[str, Optional[Version]]:
    versions: dict[str, Optional[Version]] = {}
    declared: Mapping[str, Any] = options.read(name, mapping, {})
    for key, value in declared.items():
        try:
            chip = _chip_or_psid(key)
            version = None if value is None else _version_for(chip, value, whole=name == "pinned")
        except ValueError as error:
            options.refuse(name, f"{key}: {error}")
        else:
            versions[chip.name if chip else key] = version
    return versions


def _chip_or_psid(key: str) -> Optional[Chip]:
    chip = chip_named(key)
    if chip is None and not _PSID.fullmatch(key):
        hint = suggestion(plain_name(key), BY_NAME) or f" The chips are {', '.join(BY_NAME)}."
        raise ValueError(f"this is neither a chip nor a PSID such as MT_0000000838.{hint}")
    return chip


def _version_for(named: Optional[Chip], value: object, whole: bool) -> Version:
    try:
        version = declared_version(value)
    except ValueError as error:
        raise ValueError(f"{error} {_form(named)}" if named else str(error)) from None
    chip = named or BY_FAMILY.get(version.family)
    if chip is None:
        return version
    if version.family != chip.family:
        raise ValueError(f"{version} is not a {chip.title} version. {_form(chip)}")
    # A number that lost its zeros on the way, through a template or JSON, arrives as text.
    if version.numbers[1] < (1000 if chip.kind == "switch" else 10):
        raise ValueError(f"{version} has too short a second number; an unquoted version loses zeros. {_form(chip)}")
    if whole and len(version.numbers) < 3:
        raise ValueError(f"{version} is not a whole version, which a pin must be. {_form(chip)}")
    return version


def _form(chip: Chip) -> str:
    caution = " The release of the switch's operating system is another number." if chip.kind == "switch" else ""
    return f"{chip.title} firmware starts with {chip.family}, as in '{chip.example}'.{caution}"

"""The firmware that a site asks for, for adapters and switches alike."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Optional

from ..core.values import Options, duration, each_entry, integer, suggestion
from ..core.variables import Variables, flag, read_variables, variable
from .chips import BY_FAMILY, BY_NAME, Chip, chip_named, plain_name
from .versions import Version, declared_version

_PSID = re.compile(r"[A-Z][A-Z0-9_]{2}[A-Z0-9_]*[0-9]{4}[A-Z0-9_]*")


def _versions(whole: bool) -> Callable[[Any], dict[str, Optional[Version]]]:
    def entry(key: str, value: Any) -> tuple[str, Optional[Version]]:
        chip = _chip_or_psid(key)
        return chip.name if chip else key, None if value is None else _version_for(chip, value, whole)

    return each_entry(entry)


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
        raise ValueError(f"The second number of {version} is too short: an unquoted version loses zeros. {_form(chip)}")
    if whole and len(version.numbers) < 3:
        raise ValueError(f"{version} is incomplete: a pinned version needs all three numbers. {_form(chip)}")
    return version


def _form(chip: Chip) -> str:
    caution = " The release of the switch's operating system is another number." if chip.kind == "switch" else ""
    return f"{chip.title} firmware starts with {chip.family}, as in '{chip.example}'.{caution}"


def _time_limit(value: Any) -> int:
    seconds = duration(value)
    if not 1 <= seconds <= 3600:
        raise ValueError(f"{value!r} is not between 1s and 1h.")
    return seconds


@dataclass(frozen=True)
class FirmwareSettings:
    minimum: Mapping[str, Optional[Version]] = variable(
        "dict",
        _versions(whole=False),
        "The oldest acceptable firmware, as a quoted version for each chip name or PSID, as in `{connectx7: "
        "'28.38.1900'}`. It overrides the built-in minimums, which are those of SHARP 3.7; null removes one.",
        default={},
    )
    pinned: Mapping[str, Optional[Version]] = variable(
        "dict", _versions(whole=True), "The exact firmware for each chip name or PSID, in the same form.", default={}
    )
    allow_old: bool = flag(
        "With `true`, firmware that is old or unknown is still reported, but fails no role and blocks neither SHARP "
        "nor adaptive routing.",
        default=False,
    )


@dataclass(frozen=True)
class SwitchSettings:
    required: FirmwareSettings = field(default_factory=FirmwareSettings)
    timeout: int = variable("str", _time_limit, "How long one switch, or one request to UFM, may take.", default="30s")
    in_band: bool = flag(
        "With `false`, no switch is queried with flint. Queries go through `topology_port`, or else OpenSM's port.",
        default=True,
    )
    # Management datagrams have no flow control, so many queries at once lose answers.
    parallel: int = variable("int", integer(1, 64), "How many switches flint queries at once, from 1 to 64.", default=8)


# The role's other variables are logins, which stay on the controller.
ADAPTER_VARIABLES = Variables("firmware", FirmwareSettings)
SWITCH_VARIABLES = Variables("firmware", FirmwareSettings, SwitchSettings)


def parse_settings(values: Mapping[str, Any]) -> FirmwareSettings:
    options = Options("firmware", values)
    settings = read_variables(options, FirmwareSettings)
    options.finish()
    return settings


def read_switch_settings(options: Options) -> SwitchSettings:
    """For a caller that reads more of the role's options, and calls `finish` itself."""
    return read_variables(options, SwitchSettings, required=read_variables(options, FirmwareSettings))


def parse_switch_settings(values: Mapping[str, Any]) -> SwitchSettings:
    options = Options("firmware", values)
    settings = read_switch_settings(options)
    options.finish()
    return settings

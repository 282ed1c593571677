"""How switches are read, and what firmware they are to have."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core.values import Options, boolean, duration, integer
from ..firmware import settings as firmware


@dataclass(frozen=True)
class SwitchSettings:
    required: firmware.FirmwareSettings = field(default_factory=firmware.FirmwareSettings)
    # For one switch, or one request to UFM.
    timeout: int = 30
    in_band: bool = True
    # Management datagrams have no flow control, so many queries at once lose answers.
    parallel: int = 8


def read_settings(options: Options) -> SwitchSettings:
    default = SwitchSettings()
    return SwitchSettings(
        required=firmware.read_settings(options),
        timeout=options.read("timeout", _time_limit, default.timeout),
        in_band=options.read("in_band", boolean, default.in_band),
        parallel=options.read("parallel", integer(1, 64), default.parallel),
    )


def parse_settings(values: Mapping[str, Any]) -> SwitchSettings:
    options = Options("firmware", values)
    settings = read_settings(options)
    options.finish()
    return settings


def _time_limit(value: Any) -> int:
    seconds = duration(value)
    if not 1 <= seconds <= 3600:
        raise ValueError(f"{value!r} is not between 1s and 1h.")
    return seconds

"""What a site declares about its fabric."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Optional

from ..core.values import Options, boolean, duration, integer, text
from .discovery import DISCOVERY_TIMEOUT, LocalPort, local_port


@dataclass(frozen=True)
class Settings:
    port: Optional[LocalPort] = None
    timeout: int = DISCOVERY_TIMEOUT
    # The name of the baseline's file, where the site has declared one.
    baseline: Optional[str] = None
    uplinks: Optional[int] = None
    oversubscription: Optional[float] = None
    counters: bool = True
    counter_interval: int = 2
    errors_per_day: int = 10
    wait_limit: int = 10_000_000
    # None: sampled in deep runs, where an idle fabric is then only advice.
    balance: Optional[bool] = None
    balance_interval: int = 10
    balance_minimum: float = 0.85
    balance_load: float = 0.05
    nvlink_domain: Optional[int] = None


def parse_settings(values: Mapping[str, Any]) -> Settings:
    options = Options("topology", values)
    parsers: dict[str, Callable[[Any], Any]] = {
        "port": local_port,
        "timeout": _interval,
        "baseline": text,
        "uplinks": integer(1, 255),
        "oversubscription": _ratio,
        "counters": boolean,
        "counter_interval": _interval,
        "errors_per_day": integer(),
        "wait_limit": integer(1),
        "balance": boolean,
        "balance_interval": _interval,
        "balance_minimum": _fraction,
        "balance_load": _fraction,
        "nvlink_domain": integer(1),
    }
    settings = Settings(**{name: options.read(name, parse, getattr(Settings, name)) for name, parse in parsers.items()})
    options.finish()
    return settings


def _interval(value: Any) -> int:
    seconds = duration(value)
    if not 1 <= seconds <= 3600:
        raise ValueError(f"{value!r} is not from 1s to 1h.")
    return seconds


def _number(written: str) -> float:
    return float(written) if re.fullmatch(r"[0-9]{0,6}\.?[0-9]{1,17}", written.strip()) else 0.0


def _fraction(value: Any) -> float:
    written = str(value).strip()
    number = _number(written[:-1]) / 100 if written.endswith("%") else _number(written)
    if not 0 < number <= 1:
        raise ValueError(f"{value!r} is not a number above 0 and at most 1, such as 0.85.")
    return number


def _ratio(value: Any) -> float:
    down, colon, up = str(value).partition(":")
    below = _number(up) if colon else 1
    number = _number(down) / below if below else 0
    # YAML reads a bare 2:1 as 121, and 1:1 as 61.
    if not 0 < number < 60:
        raise ValueError(f'{value!r} is not a ratio. Write 2, or "2:1" in quotes.')
    return number

"""What a site declares about its fabric."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Optional

from ..core.values import Options, duration, integer, listed, text
from ..core.variables import Variables, flag, read_variables, variable
from .discovery import DISCOVERY_TIMEOUT, LocalPort, local_port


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


@dataclass(frozen=True)
class Settings:
    port: Optional[LocalPort] = variable(
        "str",
        local_port,
        "The local port for queries, as `mlx5_0` or `mlx5_0:1`, on a host that is on several fabrics. By default "
        "the port that OpenSM is bound to. A port on another fabric is used, and is reported as `topology.fabric`.",
    )
    timeout: int = variable(
        "str", _interval, "How long one sweep of the fabric may take.", default=f"{DISCOVERY_TIMEOUT}s"
    )
    baseline: Optional[str] = variable(
        "str",
        text,
        "The file on the controller that holds the accepted cabling, relative to the inventory's folder. It can be any "
        "complete ibnetdiscover dump. By default `cabling-baseline.txt`, which need not exist.",
    )
    accept: Optional[tuple[str, ...]] = variable(
        "list[str]",
        listed(text),
        "For `accept_cabling`: the hosts and switches whose cables it accepts, by name, range or GUID. By default all.",
    )
    uplinks: Optional[int] = variable(
        "int",
        integer(1, 255),
        "The number of uplinks that each compute leaf should have. With it, a spine that every leaf has lost is found "
        "without a baseline. By default each leaf is compared with the others.",
    )
    oversubscription: Optional[float] = variable(
        "raw",
        _ratio,
        'The most that a compute leaf\'s hosts may send for each unit that its uplinks carry, as `2` or `"2:1"`. '
        "A leaf above it is a fault. By default a leaf above 1.1 is only advice.",
    )
    counters: bool = flag(
        "Whether to read the error and congestion counters of every port. They are never cleared.", default=True
    )
    counter_interval: int = variable(
        "str", _interval, "The time between the two readings that show whether counters are rising.", default="2s"
    )
    errors_per_day: int = variable(
        "int", integer(), "How many errors of one kind a port may count for each day since the baseline.", default=10
    )
    wait_limit: int = variable(
        "int",
        integer(1),
        "The PortXmitWait ticks a second above which a port is reported as congested.",
        default=10_000_000,
    )
    balance: Optional[bool] = flag(
        "Whether to sample the traffic on the uplinks. With `true`, every run samples it, and an idle fabric is "
        "reported as unknown. By default only deep runs sample it, and an idle fabric is listed as not checked."
    )
    balance_interval: int = variable("str", _interval, "How long traffic is sampled.", default="10s")
    balance_minimum: float = variable(
        "float", _fraction, "The lowest Jain's index that a leaf's uplinks may have under load.", default=0.85
    )
    balance_load: float = variable(
        "float",
        _fraction,
        "The mean share of their rate that a leaf's uplinks must carry to count as under load.",
        default=0.05,
    )
    nvlink_domain: Optional[int] = variable(
        "int",
        integer(1),
        "The GPUs in one NVLink domain, such as `72`, for advice. By default NVL72 racks are inferred from the "
        "cabling.",
    )


VARIABLES = Variables("topology", Settings)


def parse_settings(values: Mapping[str, Any]) -> Settings:
    options = Options("topology", values)
    settings = read_variables(options, Settings)
    options.finish()
    return settings

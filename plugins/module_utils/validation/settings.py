"""The validate_* variables, and the one place of their defaults."""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Optional

from ..core import values
from ..core.values import Options

TESTS = ("sweep", "pairs", "search", "sharp")
COLLECTIVES = ("all_reduce", "reduce_scatter", "all_gather", "alltoall")
OTHER_COLLECTIVES = ("broadcast", "reduce", "gather", "scatter", "sendrecv")
# The smaller of the two sizes at which SHARP's gain is given.
SHARP_SIZE = 128 * 2**20


@dataclass(frozen=True)
class Settings:
    # None: all of them, but sharp only where it is enabled.
    tests: Optional[tuple[str, ...]] = None
    collectives: tuple[str, ...] = COLLECTIVES
    max_bytes: int = 8 * 2**30
    sharp_algorithm: Optional[str] = None
    gate_loopback: bool = True

    link_gbps: Optional[float] = None
    gpus_per_node: Optional[int] = None
    rails_per_node: Optional[int] = None
    pair_efficiency: float = 0.8
    collective_efficiency: float = 0.65
    min_busbw: Mapping[str, float] = field(default_factory=dict)
    min_pair_bandwidth: Optional[float] = None
    min_sharp_gain: Optional[float] = None
    baseline: Optional[str] = None
    tolerance: float = 0.1

    # None: slurm, unless rollout_scheduler names something else.
    launcher: Optional[str] = None
    launcher_host: Optional[str] = None
    launcher_arguments: tuple[str, ...] = ()
    partition: Optional[str] = None
    reservation: Optional[str] = None
    user: Optional[str] = None
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    nccl_tests_dir: Optional[str] = None
    osu_bw: str = "osu_bw"
    process_per_gpu: bool = True
    parallel: int = 16
    wait: int = 120
    run_timeout: int = 600
    time_limit: int = 7200
    gate_time_limit: int = 1800
    log_dir: Optional[str] = None
    output: Optional[str] = None


def parse_settings(given: Mapping[str, Any]) -> Settings:
    options, default = Options("validate", given), Settings()
    settings = Settings(**{name: options.read(name, parse, getattr(default, name)) for name, parse in _PARSERS.items()})
    options.finish()
    return settings


def _positive(value: Any) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not 0 < number < 1e6:
        raise ValueError(f"{value!r} is not a number above 0. Give it without a unit.")
    return number


def _percent(lowest: int, highest: int) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        # A bare 1 could be 1% or 100%.
        found = re.fullmatch(r"\s*(-?\d{1,4}(?:\.\d+)?)\s*%\s*", str(value))
        if not found or not lowest <= float(found[1]) <= highest:
            raise ValueError(f"{value!r} is not a percentage from {lowest}% to {highest}%. Write it with the % sign.")
        return float(found[1]) / 100

    return parse


def _marks_by_collective(value: Any) -> dict[str, float]:
    if not isinstance(value, Mapping):
        return {"all_reduce": _positive(value)}
    return {_collective(name): _positive(mark) for name, mark in value.items()}


def _collective(value: Any) -> str:
    return values.choice(*COLLECTIVES, *OTHER_COLLECTIVES)(str(value).removesuffix("_perf"))


def _some(parse_item: Callable[[Any], str]) -> Callable[[Any], tuple[str, ...]]:
    def parse(value: Any) -> tuple[str, ...]:
        items = tuple(dict.fromkeys(values.listed(parse_item)(value)))
        if not items:
            raise ValueError("names nothing. Name one at least, or leave the variable out.")
        return items

    return parse


def _max_bytes(value: Any) -> int:
    found = re.fullmatch(r"(\d{1,13})\s*(?:([MG])(?:i?B)?)?", str(value).strip(), re.IGNORECASE)
    size = int(found[1]) * {"": 1, "M": 2**20, "G": 2**30}[(found[2] or "").upper()] if found else 0
    if size < SHARP_SIZE or size.bit_length() > 41 or size & (size - 1):
        raise ValueError(f"{value!r} is not a power of two from 128M up, such as 512M or 8G.")
    return size


def _words(value: Any) -> tuple[str, ...]:
    words = shlex.split(value) if isinstance(value, str) else value
    if not isinstance(words, (list, tuple)) or not all(type(word) in (str, int) for word in words):
        raise ValueError("must be one string, or a list of words in quotes.")
    return tuple(str(word) for word in words)


def _environment(value: Any) -> dict[str, str]:
    variables = values.mapping(value)
    for name, item in variables.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError(f"{name!r} is not the name of an environment variable.")
        if type(item) not in (str, int) or "\0" in str(item):
            raise ValueError(f"the value of {name} is not text. Put it in quotes.")
    return {name: str(item) for name, item in variables.items()}


def _time(value: Any) -> int:
    seconds = values.duration(value)
    if not seconds:
        raise ValueError("must be longer than 0.")
    return seconds


def _name(value: Any) -> str:
    """A word that goes on a command line, where it must not be taken for an option."""
    name = values.text(value)
    if name.startswith("-") or not name.isprintable():
        raise ValueError(f"{value!r} is not a name or a path.")
    return name


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "tests": _some(values.choice(*TESTS)),
    "collectives": _some(_collective),
    "max_bytes": _max_bytes,
    "sharp_algorithm": _name,
    "gate_loopback": values.boolean,
    "link_gbps": _positive,
    "gpus_per_node": values.integer(1, 64),
    "rails_per_node": values.integer(1, 64),
    "pair_efficiency": _percent(1, 100),
    "collective_efficiency": _percent(1, 200),
    "min_busbw": _marks_by_collective,
    "min_pair_bandwidth": _positive,
    "min_sharp_gain": _percent(-100, 1000),
    "baseline": values.text,
    "tolerance": _percent(0, 99),
    "launcher": values.choice("slurm", "mpirun"),
    "launcher_host": values.text,
    "launcher_arguments": _words,
    "partition": _name,
    "reservation": _name,
    "user": _name,
    "env": _environment,
    "nccl_tests_dir": _name,
    "osu_bw": _name,
    "process_per_gpu": values.boolean,
    "parallel": values.integer(1, 1024),
    "wait": _time,
    "run_timeout": _time,
    "time_limit": _time,
    "gate_time_limit": _time,
    "log_dir": _name,
    "output": values.text,
}

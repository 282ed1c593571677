"""Values as people write them in INI or YAML. A parser raises ValueError, saying what it accepts."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Optional, TypeVar, Union

from .errors import InputError

T = TypeVar("T")
D = TypeVar("D")

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


class EntriesError(ValueError):
    """Each argument is what is wrong with one entry of a mapping."""


class Options:
    """Reads a role's options, and reports all that is wrong at once, by the names of the variables."""

    def __init__(self, role: str, values: Mapping[str, Any]) -> None:
        self.role = role
        self.values = values
        self.problems: list[str] = []

    def read(self, name: str, parse: Callable[[Any], T], default: D) -> Union[T, D]:
        """None means not declared, and gives the default."""
        value = self.values.get(name)
        if value is None:
            return default
        try:
            return parse(value)
        except ValueError as error:
            for reason in error.args if isinstance(error, EntriesError) else [str(error)]:
                self.refuse(name, reason)
            return default

    def refuse(self, name: str, reason: str) -> None:
        self.problems.append(f"{self.role}_{name}: {reason}")

    def gather(self, parse: Callable[[], object]) -> None:
        """Add the problems that another parser raises."""
        try:
            parse()
        except InputError as error:
            self.problems += error.problems

    def finish(self) -> None:
        if self.problems:
            raise InputError(*self.problems)


def boolean(value: Any) -> bool:
    word = str(value).strip().lower()
    if word in ("true", "yes", "on", "1"):
        return True
    if word in ("false", "no", "off", "0"):
        return False
    raise ValueError(f"{value!r} is neither true nor false.")


def integer(minimum: int = 0, maximum: Optional[int] = None) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        written = str(value).strip()
        number = int(written) if re.fullmatch(r"-?[0-9]{1,20}", written) else None
        if number is None or number < minimum or (maximum is not None and number > maximum):
            wanted = f"{minimum} or more" if maximum is None else f"from {minimum} to {maximum}"
            raise ValueError(f"{value!r} is not a whole number {wanted}.")
        return number

    return parse


def text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int)) or not str(value).strip():
        raise ValueError(f"{value!r} is not text. Put the value in quotes.")
    return str(value).strip()


def local_path(value: Any) -> str:
    """A path on the machine that reads it, with ~ and ~user expanded."""
    path = os.path.expanduser(text(value))
    if path.startswith("~"):
        raise ValueError(f"{value!r} begins with a home directory that this machine does not have. Give the full path.")
    return path


def choice(*allowed: T) -> Callable[[Any], T]:
    by_word = {str(option).lower(): option for option in allowed}

    def parse(value: Any) -> T:
        word = str(value).strip().lower()
        if word not in by_word:
            raise ValueError(f"{value!r} is not one of {', '.join(by_word)}.{suggestion(word, by_word)}")
        return by_word[word]

    return parse


def listed(parse_item: Callable[[Any], T]) -> Callable[[Any], tuple[T, ...]]:
    """A list, or one string with commas, which is how an INI file gives one."""

    def parse(value: Any) -> tuple[T, ...]:
        if isinstance(value, str):
            value = [item for item in re.split(r"[,\s]+", value) if item]
        return tuple(parse_item(item) for item in (value if isinstance(value, (list, tuple)) else [value]))

    return parse


def mapping(value: Any) -> dict[str, Any]:
    # The value is not shown: a mapping is where secrets are kept.
    if not isinstance(value, Mapping):
        raise ValueError("must be a mapping of names to values, such as {name: value}.")
    return {str(key): item for key, item in value.items()}


def each_entry(parse_entry: Callable[[str, Any], tuple[str, T]]) -> Callable[[Any], dict[str, T]]:
    """A mapping whose entries are read one by one, so that every wrong one is named."""

    def parse(value: Any) -> dict[str, T]:
        entries, problems = [], []
        for key, item in mapping(value).items():
            try:
                entries.append(parse_entry(key, item))
            except ValueError as error:
                problems.append(f"{key}: {error}")
        if problems:
            raise EntriesError(*problems)
        return dict(entries)

    return parse


def duration(value: Any) -> int:
    """Seconds. A bare number is refused: it has no unit, and YAML reads 1:30 as 90."""
    written = re.sub(r"\s+", "", str(value).lower())
    if written != "0" and not re.fullmatch(r"([0-9]{1,6}(\.[0-9]+)?(d|h|min|m|s))+", written):
        raise ValueError(f"{value!r} is not a duration. Give it units, as in 45s, 90m, 1h30m or 2d.")
    return round(sum(float(number) * _SECONDS[unit] for number, unit in re.findall(r"([0-9.]+)([dhms])", written)))


@dataclass(frozen=True)
class Share:
    """Some of a cluster's nodes."""

    amount: int
    percent: bool = False

    def of(self, nodes: int) -> int:
        return nodes * self.amount // 100 if self.percent else self.amount


def share(value: Any) -> Share:
    found = re.fullmatch(r"\s*([0-9]{1,7})\s*(%?)\s*", str(value))
    if not found or int(found[1]) == 0 or (found[2] and int(found[1]) > 100):
        raise ValueError(f"{value!r} is neither a number of nodes nor a share such as 10%.")
    return Share(int(found[1]), bool(found[2]))


def guid(value: Any) -> int:
    """An InfiniBand GUID: hex in either case, with or without 0x or colons, or the integer YAML makes of 0x...."""
    if isinstance(value, int) and not isinstance(value, bool):
        number = value
    else:
        written = str(value).strip().lower()
        if not re.fullmatch(r"0x[0-9a-f]{1,16}|[0-9a-f]{16}", written.replace(":", "")):
            raise ValueError(f"{value!r} is not a GUID. Write it as '0x0002c90300000101'.")
        number = int(written.replace(":", ""), 16)
    if not 0 < number < 2**64:
        raise ValueError(f"{value!r} is not a GUID. Write it as '0x0002c90300000101'.")
    return number


def format_guid(number: int) -> str:
    return f"0x{number:016x}"


def natural_order(name: str) -> tuple[list[Union[str, int]], str]:
    """A sort key that puts mlx5_2 before mlx5_10, and A-9 before A-10."""
    parts = re.split(r"([0-9]{1,30})", name)
    return [int(part) if index % 2 else part.lower() for index, part in enumerate(parts)], name


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, that names the nearest known word; or nothing."""
    import difflib  # Imported late: reading a host rarely needs it.

    nearest = difflib.get_close_matches(word, list(known), n=1, cutoff=0.7)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def environment(value: Any) -> dict[str, str]:
    variables = mapping(value)
    for name, item in variables.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError(f"{name!r} is not the name of an environment variable.")
        if type(item) not in (str, int) or "\0" in str(item):
            raise ValueError(f"the value of {name} is not text. Put it in quotes.")
    return {name: str(item) for name, item in variables.items()}

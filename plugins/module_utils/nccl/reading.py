"""nccl.conf as NCCL reads it: split at the first `=`, with nothing trimmed, unquoted or expanded."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Optional

from ..core.files import decode, encode

LONGEST = 1023
Assignment = tuple[str, str]


def split_lines(text: str) -> list[str]:
    """At line feeds only, as C does."""
    lines = text.split("\n")
    return lines if lines[-1] else lines[:-1]


def read_line(line: str) -> Optional[Assignment]:
    # From 2.30 on, NCCL drops a carriage return.
    name, equals, value = line.partition("\0")[0].removesuffix("\r").partition("=")
    if not equals or not name or line.startswith("#"):
        return None
    return decode(encode(name)[:LONGEST]), decode(encode(value)[:LONGEST])


def effective(text: str, read: Callable[[str], Optional[Assignment]] = read_line) -> dict[str, str]:
    """The first line that sets a name wins."""
    values: dict[str, str] = {}
    for assignment in filter(None, map(read, split_lines(text))):
        values.setdefault(*assignment)
    return values


def read_integer(value: str) -> tuple[int, bool]:
    """The number that strtoll reads from a value, and whether a person would read the value the same way."""
    found = re.match(r"\s*([+-]?)(?:0[xX]([0-9a-fA-F]{1,32})|0([0-7]{1,32})|(0|[1-9][0-9]{0,32}))", value)
    if not found:
        return 0, False
    sign, hexadecimal, octal, decimal = found.groups()
    number = int(hexadecimal, 16) if hexadecimal else int(octal, 8) if octal else int(decimal)
    return -number if sign == "-" else number, not value[found.end() :].strip() and not (octal and number > 7)


def selects(hca_list: str, device: str) -> bool:
    """Whether a value of NCCL_IB_HCA takes a device."""
    excluding = hca_list.startswith("^")
    exact = hca_list.removeprefix("^").startswith("=")
    names = listed_devices(hca_list)
    matches = not names or any(device == name if exact else device.startswith(name) for name in names)
    return matches != excluding


def listed_devices(hca_list: str) -> list[str]:
    entries = hca_list.removeprefix("^").removeprefix("=").split(",")
    return [name for name in (entry.partition(":")[0] for entry in entries) if name]

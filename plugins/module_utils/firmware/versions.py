"""Firmware versions, which are compared as numbers and shown as they were written."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Optional


@dataclass(frozen=True, order=True)
class Version:
    """The first number names the chip, so only versions of one family can be compared."""

    numbers: tuple[int, ...]
    text: str = field(compare=False)

    @property
    def family(self) -> int:
        return self.numbers[0]

    def __str__(self) -> str:
        return self.text


def read_version(text: Optional[str]) -> Optional[Version]:
    """What a device or a tool reports, or None when that is not a whole version."""
    written = (text or "").strip()
    if not re.fullmatch(r"[0-9]{1,3}\.[0-9]{1,4}\.[0-9]{1,5}", written):
        return None
    return Version(tuple(map(int, written.split("."))), written)


def declared_version(value: object) -> Version:
    """What an operator writes. The last number may be left out."""
    if isinstance(value, float):
        raise ValueError(
            f"the version was read as the number {value}, which loses zeros: 28.40 becomes 28.4. Put it in quotes."
        )
    written = str(value).strip().lstrip("vV")
    if not re.fullmatch(r"[0-9]{1,3}\.[0-9]{1,4}(\.[0-9]{1,5})?", written):
        raise ValueError(f"{value!r} is not a firmware version. Write it as '28.38.1900', in quotes.")
    return Version(tuple(map(int, written.split("."))), written)

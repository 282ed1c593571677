"""What `flint query` and `mstflint query` print, for an adapter or a switch."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Optional

from .versions import Version, read_version


@dataclass(frozen=True)
class Image:
    running: Version
    flashed: Version
    psid: Optional[str]


def parse_flint(lines: Iterable[str]) -> Optional[Image]:
    """`FW Version` is the flash. The running version has a line of its own only when it differs."""
    fields: dict[str, str] = {}
    for line in lines:
        name, _, value = line.partition(":")
        fields.setdefault("".join(name.split()), value.strip())
    flashed = read_version(fields.get("FWVersion"))
    running = read_version(fields.get("FWVersion(Running)", fields.get("FWVersion")))
    return Image(running, flashed, fields.get("PSID") or None) if running and flashed else None

"""SHARP's own release, and what NVIDIA's release notes tie to it."""

from __future__ import annotations

import re
from typing import Optional

from ..core.errors import HostError
from ..core.host import Host
from ..firmware.chips import Chip

# By chip, the release whose notes list its support as new.
_FIRST_RELEASE = {"quantum3": "3.10.3", "connectx8": "3.10.3"}
# From this release on, sharp_am needs this OpenSM.
_NEEDS_OPENSM = ("3.12", "5.20")
HOW_TO_UPGRADE = "Install SHARP and OpenSM from one recent release of DOCA on the subnet managers."


def read_release(host: Host, program: Optional[str]) -> Optional[str]:
    """NVIDIA's own scripts take it from the line of `sharp_am -v` that has "(sharp)". The rest is not documented."""
    try:
        printed = host.run([program, "-v"]).stdout if program else ""
    except HostError:
        return None
    found = re.search(r"\(sharp\)[^0-9\n]{0,20}([0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3})", printed)
    return found[1] if found else None


def why_too_old(release: Optional[str], chip: Chip) -> Optional[str]:
    first = _FIRST_RELEASE.get(chip.name)
    if release is None or first is None or _numbers(release) >= _numbers(first):
        return None
    return f"{chip.title} needs SHARP {first} or later, and the subnet manager has {release}."


def why_too_new(release: str, opensm_version: str) -> Optional[str]:
    since, needed = _NEEDS_OPENSM
    if _numbers(release) < _numbers(since) or _numbers(opensm_version) >= _numbers(needed):
        return None
    return f"SHARP {release} needs OpenSM {needed} or later, and this is OpenSM {opensm_version}."


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]+", version)[:3]]

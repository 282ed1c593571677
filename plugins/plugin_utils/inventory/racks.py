"""The rack that a host is in."""

from __future__ import annotations

import re

from .site import Site


def rack_of(site: Site) -> str | None:
    rack = site.get("rack")
    return str(rack).strip() or None if type(rack) in (str, int) else None


def rack_identity(name: str) -> str:
    """YAML reads `rack: 01` as 1 and INI as "01". Both are the same rack."""
    return str(int(name)) if re.fullmatch(r"[0-9]{1,18}", name) else name

"""The secret keys among opensm_options and sharp_options, which the roles' other options never hold."""

from __future__ import annotations

from typing import Any

from ...module_utils.core.values import Options
from ...module_utils.opensm import conf
from ...module_utils.opensm.keys import declared_keys
from ..inventory.site import Site


def options(site: Site) -> dict[str, Any]:
    """As whole lines: Ansible blanks out a no_log value wherever its text occurs, and a key may be just "1"."""
    return {role: _lines(site, role) for role in ("opensm", "sharp")}


def _lines(site: Site, role: str) -> list[str]:
    given = Options(role, {"options": site.get(f"{role}_options")})
    keys = given.read("options", declared_keys, {})
    given.finish()
    return [f"{key} {value}" for key, value in keys.items() if conf.is_secret(key) and value is not None]

"""The options of the acs module."""

from __future__ import annotations

from typing import Any

from ...module_utils.acs.settings import parse_settings
from ..inventory.site import Site


def options(site: Site) -> dict[str, Any]:
    values = site.role("acs")
    parse_settings(values)
    return {**values, "pairs": site.get("gpudirect_pairs")}

"""The options of the gpudirect module."""

from __future__ import annotations

from typing import Any

from ...module_utils.gpudirect.settings import parse_settings
from ..inventory.site import Site


def options(site: Site) -> dict[str, Any]:
    values = site.role("gpudirect")
    parse_settings(values)
    return values

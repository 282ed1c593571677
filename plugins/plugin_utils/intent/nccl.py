"""The options of the nccl module: its own variables, and what the fabric is meant to do."""

from __future__ import annotations

from typing import Any

from ...module_utils.nccl.settings import parse_settings
from ..inventory.site import Site
from .opensm import intent_of


def options(site: Site) -> dict[str, Any]:
    values = site.role("nccl")
    parse_settings(values)
    fabric = intent_of(site)
    return {
        **values,
        "pairs": site.get("gpudirect_pairs"),
        "adaptive_routing": fabric.adaptive_routing,
        "service_levels": list(fabric.service_levels),
        "sharp": fabric.sharp,
    }

"""The opensm role's options, and the fabric's intent for other roles."""

from __future__ import annotations

from typing import Any

from ...module_utils.opensm import conf
from ...module_utils.opensm.keys import declared_keys
from ...module_utils.opensm.settings import FabricIntent, fabric_intent, parse_settings
from ..inventory.site import Site

_ROUTING_OPTIONS = ("routing_algorithm", "adaptive_routing", "adaptive_routing_service_levels", "fabric_shape")


def options(site: Site) -> dict[str, Any]:
    given = {**site.role("opensm"), "sharp_state": site.get("sharp_state"), "managers": site.group("subnet_managers")}
    parse_settings(given)
    return without_secrets(given)


def intent_of(site: Site) -> FabricIntent:
    fabric = site.fabric()
    return fabric_intent({name: fabric.get(f"opensm_{name}") for name in _ROUTING_OPTIONS}, fabric.get("sharp_state"))


def without_secrets(given: dict[str, Any]) -> dict[str, Any]:
    """Secret keys come from the lookup's term `secrets` instead, for the options that modules mark no_log."""
    keys = declared_keys(given["options"] or {})
    return {**given, "options": {key: value for key, value in keys.items() if value is None or not conf.is_secret(key)}}

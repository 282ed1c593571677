"""The opensm role's options, and the fabric's intent for other roles."""

from __future__ import annotations

from typing import Any

from ...module_utils.opensm import conf
from ...module_utils.opensm.keys import declared_keys
from ...module_utils.opensm.settings import FabricIntent, fabric_intent, parse_settings
from ..site import Site

_ROUTING_OPTIONS = ("routing_algorithm", "adaptive_routing", "adaptive_routing_service_levels", "fabric_shape")


def options(site: Site) -> dict[str, Any]:
    given = {**site.role("opensm"), "sharp_state": site.get("sharp_state")}
    parse_settings(given)
    return with_secrets_apart(given)


def intent_of(site: Site) -> FabricIntent:
    fabric = site.fabric()
    return fabric_intent({name: fabric.get(f"opensm_{name}") for name in _ROUTING_OPTIONS}, fabric.get("sharp_state"))


def with_secrets_apart(given: dict[str, Any]) -> dict[str, Any]:
    """Move secret keys from `options` to `secrets`, which modules mark no_log.

    They travel as whole lines: Ansible blanks out a no_log value wherever its text occurs, and a key may be just "1".
    """
    keys = declared_keys(given["options"] or {})
    secret = [key for key, value in keys.items() if conf.is_secret(key) and value is not None]
    public = {key: value for key, value in keys.items() if key not in secret}
    return {**given, "options": public, "secrets": [f"{key} {keys[key]}" for key in secret]}

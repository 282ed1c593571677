"""The options that the modules for subnet managers share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .settings import Settings, parse_settings

SECRETS: dict[str, Any] = {"type": "list", "elements": "str", "no_log": True}
LATER_BACKUPS: dict[str, Any] = {"type": "list", "elements": "str", "default": []}
# For modules that take all of the opensm role's options as one mapping.
OPENSM_SPEC: dict[str, dict[str, Any]] = {"opensm": {"type": "dict"}, "secrets": SECRETS}


def backup_ids_in(params: Mapping[str, Any]) -> list[str]:
    """Newest first."""
    return [*params["later_backup_ids"], *filter(None, [params["backup_id"]])]


def opensm_settings(params: Mapping[str, Any]) -> Settings:
    return parse_settings({**(params.get("opensm") or {}), "secrets": params.get("secrets")})

"""The health role's options, and the program that it installs."""

from __future__ import annotations

import functools
import json
from pathlib import Path
from typing import Any

from ...module_utils import direct
from ...module_utils.core.errors import InputError
from ...module_utils.core.files import digest
from ...module_utils.firmware.settings import ADAPTER_VARIABLES
from ...module_utils.health import files
from ...module_utils.health.settings import VARIABLES, HealthSettings, read_settings
from ..inventory.site import Site

# What a node's own check never imports.
_LEFT_OUT = ("opensm/", "readers/", "sharp/", "topology/", "validation/", "firmware/switches/")
# The rest of rollout_scheduler_env may be secret.
_SCHEDULER_VARIABLES = {"slurm": ("PATH", "SLURM_CONF"), "kubernetes": ("PATH", "KUBECONFIG")}


def options(site: Site, default_state: str | None = None) -> dict[str, Any]:
    values = site.declared(VARIABLES)
    values["state"] = values["state"] or default_state
    settings = read_settings(values)
    values["pairs"] = site.get("gpudirect_pairs")
    if settings.state != "enabled":
        return values
    scheduler = str(site.get("rollout_scheduler")).strip().lower()
    if settings.drain and scheduler not in _SCHEDULER_VARIABLES:
        raise InputError("health_drain: a node can drain itself only under rollout_scheduler: slurm or kubernetes.")
    environment = site.get("rollout_scheduler_env") if settings.drain else None
    given = environment if isinstance(environment, dict) else {}
    firmware = {**site.declared(ADAPTER_VARIABLES), "allow_old": site.get("firmware_allow_old")}
    return {
        **values,
        "drain": settings.drain,
        "digests": _digests(settings.python),
        "firmware": {name: value for name, value in firmware.items() if value is not None},
        "scheduler_variables": [
            f"{name}={given[name]}" for name in _SCHEDULER_VARIABLES.get(scheduler, ()) if name in given
        ],
        **({"scheduler": scheduler} if settings.drain and scheduler == "kubernetes" else {}),
    }


def for_node_roles(site: Site) -> dict[str, Any]:
    """The options that every role which changes a node takes from this one. See node/keeping.py."""
    declared = site.declared(VARIABLES)
    if declared["state"] is None and declared["root"] is None:
        return {}
    try:
        settings = read_settings(declared)
    except InputError:  # This role's own options say so, once.
        return {}
    taken = {"saved": settings.state and settings.state == "enabled", "from_image": settings.from_image}
    return {name: value for name, value in taken.items() if value is not None}


def program_of(site: Site) -> dict[str, str]:
    """Only the role is sent these texts, by their paths."""
    settings = read_settings(site.declared(VARIABLES))
    return program(settings.python) if settings.state == "enabled" else {}


@functools.cache
def program(python: str) -> dict[str, str]:
    folder = Path(direct.__file__).parent
    names = sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*.py"))
    texts = {name: (folder / name).read_text("utf-8") for name in names if not name.startswith(_LEFT_OUT)}
    sources = json.dumps({"__init__.py": "", **texts})
    version = str(digest(sources))
    start = files.program_text(texts["direct.py"], version, HealthSettings(python=python))
    return {files.sources_path(version): sources, files.PROGRAM: start}


@functools.cache
def _digests(python: str) -> dict[str, str | None]:
    return {path: digest(text) for path, text in program(python).items()}

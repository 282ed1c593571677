"""From the inventory to module options: one module here per role, each with `options(site)`.

Roles, drift and plans all take their options from here, so they cannot disagree.
"""

from __future__ import annotations

import importlib
import pkgutil
from pathlib import Path
from typing import Any

from ..inventory.site import Group, Site, role_names, role_variables

ROLES_BY_GROUP: dict[Group, tuple[str, ...]] = {
    "subnet_managers": ("opensm", "sharp", "firmware", "topology"),
    "gpu_nodes": ("firmware", "acs", "gpudirect", "nccl"),
    "ib_switches": ("firmware",),
}


def preload() -> None:
    """Ansible compiles a collection's code at every import. Done before the workers fork, that happens only once."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"{__name__}.{module.name}")
    for role in role_names():
        role_variables(role)


def role_options(role: str, site: Site) -> dict[str, Any]:
    """A role's options for one host. Raises InputError with every problem in them."""
    options: dict[str, Any] = importlib.import_module(f"{__name__}.{role}").options(site)
    return options

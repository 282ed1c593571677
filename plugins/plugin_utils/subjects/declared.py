"""From the inventory to a subject's options. Roles, drift and plans all take theirs here, so they cannot disagree."""

from __future__ import annotations

import functools
import importlib
from pathlib import Path
from types import ModuleType
from typing import Any

from ...module_utils.core.variables import Variables
from ..inventory.site import Site
from .table import BY_NAME, EACH_NODE, NODE_ROLES, read_by


@functools.cache
def own_part(subject: str, name: str) -> Any:
    """The attribute `name` of the subject's file in this package. None if the file or the attribute is missing."""
    has_file = Path(__file__).with_name(f"{subject}.py").exists()
    return getattr(importlib.import_module(f".{subject}", __package__), name, None) if has_file else None


def subject_variables(subject: str) -> Variables:
    variables: Variables = own_part(subject, "VARIABLES") or _settings(subject).VARIABLES
    return variables


def subject_options(subject: str, site: Site) -> dict[str, Any]:
    """For one host. Raises InputError with every problem in them."""
    taken = own_part("health", "for_node_roles")(site) if subject in NODE_ROLES else {}
    return {**_own_options(subject, site), **taken}


def _own_options(subject: str, site: Site) -> dict[str, Any]:
    if options := own_part(subject, "options"):
        return dict(options(site))
    values = site.declared(subject_variables(subject))
    _settings(subject).parse_settings(values)
    # Reading a node's hardware needs the declared pairs.
    return {**values, "pairs": site.get("gpudirect_pairs")} if EACH_NODE in BY_NAME[subject].readers else values


def node_options(site: Site) -> dict[str, Any]:
    """The options for reading a GPU node, keyed by subject."""
    return {subject.name: subject_options(subject.name, site) for subject in read_by(EACH_NODE)}


def _settings(subject: str) -> ModuleType:
    return importlib.import_module(f"...module_utils.{subject}.settings", __package__)

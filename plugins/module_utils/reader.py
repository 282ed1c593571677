"""The one entry point for reading a host. A request and its result are both JSON, and nothing is changed."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from .core.errors import InputError
from .core.host import Host


def read(request: Mapping[str, Any]) -> dict[str, Any]:
    """`reader` names a file in readers/, and `options` are those of the module that uses it."""
    name = str(request.get("reader"))
    path = f"{__package__}.readers.{name}"
    try:
        reader = importlib.import_module(path) if name.isidentifier() and not name.startswith("_") else None
    except ModuleNotFoundError as error:
        if error.name != path:
            raise
        reader = None
    if reader is None:
        raise InputError(f"There is no reader {name!r} on this host. Name a file of module_utils/readers.")
    result: dict[str, Any] = reader.read(Host(), request.get("options") or {})
    return result


def request_for(reader: ModuleType, options: Mapping[str, Any]) -> dict[str, Any]:
    """Ansible sends a host only what a module imports. So each module imports its own reader, and this file none."""
    return {"reader": reader.__name__.rpartition(".")[2], "options": options}

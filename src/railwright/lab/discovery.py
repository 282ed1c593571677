"""Finds the parts and faults, so that adding one means adding a file."""

import importlib
import pkgutil
from typing import Any


def exported(package: str, name: str) -> list[Any]:
    """The value of `name` in each module of `package` that defines it."""
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    modules = [importlib.import_module(f"{package}.{module.name}") for module in found]
    return [getattr(module, name) for module in modules if hasattr(module, name)]

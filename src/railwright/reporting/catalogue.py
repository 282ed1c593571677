"""Every check that Railwright has."""

from __future__ import annotations

import functools
import importlib
from pathlib import Path

from ansible_collections.railwright.fabric.plugins.module_utils.core import findings
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Check

_PACKAGES = {
    "railwright": Path(__file__).parents[1],
    "ansible_collections.railwright.fabric.plugins": Path(findings.__file__).parents[2],
}


@functools.cache
def all_checks() -> dict[str, Check]:
    """By name, from every checks.py."""
    modules = [
        importlib.import_module(".".join([package, *path.relative_to(folder).with_suffix("").parts]))
        for package, folder in _PACKAGES.items()
        for path in folder.rglob("checks.py")
    ]
    checks = [value for module in modules for value in vars(module).values() if isinstance(value, Check)]
    return {check.name: check for check in sorted(checks, key=lambda check: check.name)}

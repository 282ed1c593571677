"""The topology role's options, with the accepted baseline, which is a file on the controller."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ...module_utils.core.errors import InputError
from ...module_utils.topology.settings import parse_settings
from ..site import GROUP_VARIABLES, Site

# Ansible passes over .txt files in an inventory folder.
BASELINE_NAME = "cabling-baseline.txt"


def options(site: Site) -> dict[str, Any]:
    declared = site.role("topology")
    name = parse_settings(declared).baseline or BASELINE_NAME
    path = Path(site.get("inventory_dir") or ".", Path(name).expanduser()).absolute()
    hosts = [host for group in GROUP_VARIABLES for host in site.group(group)]
    return {**declared, "baseline_path": str(path), "baseline_text": _read(path), "hosts": hosts}


def _read(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"topology_baseline: cannot read {path}: {error.strerror}.") from error

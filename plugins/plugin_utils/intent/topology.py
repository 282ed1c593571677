"""The topology role's options, with the accepted baseline, which is a file on the controller."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ...module_utils.topology.settings import parse_settings
from ..inventory.saved_topology import read_saved
from ..inventory.site import GROUP_VARIABLES, Site

# Ansible passes over .txt files in an inventory folder.
BASELINE_NAME = "cabling-baseline.txt"


def options(site: Site) -> dict[str, Any]:
    declared = site.role("topology")
    name = parse_settings(declared).baseline or BASELINE_NAME
    path = Path(site.get("inventory_dir") or ".", os.path.expanduser(name)).absolute()
    hosts = [host for group in GROUP_VARIABLES for host in site.group(group)]
    return {**declared, "baseline_path": str(path), "baseline_text": read_saved(path), "hosts": hosts}

"""How the cluster is read, and where the report goes."""

from __future__ import annotations

from typing import Any

from ...module_utils.core.values import Options, boolean, duration, local_path
from ..inventory.site import Site


def options(site: Site) -> dict[str, Any]:
    declared = Options("drift", site.role("drift"))
    values = {
        "deep": declared.read("deep", boolean, False),
        "timeout": declared.read("timeout", duration, 120),
        "fabric_timeout": declared.read("fabric_timeout", duration, 1800),
        "output": declared.read("output", local_path, None),
        "fail": declared.read("fail", boolean, True),
    }
    declared.finish()
    return values

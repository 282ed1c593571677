"""What the rollout's variables come to with the inventory alone, for a plan and for `railwright lint`."""

from __future__ import annotations

from ...module_utils.core.errors import InputError
from ...module_utils.core.values import suggestion
from ..inventory.racks import rack_identity, rack_of
from ..inventory.site import Site
from .settings import HostSettings, Settings
from .windows.schedule import Schedule


def check_names(settings: Settings, site: Site) -> None:
    """A misspelt rack would silently lose its window or its place."""
    gpu_nodes = site.group("gpu_nodes")
    named = {"rack_order": settings.rack_order, "rack_windows": settings.rack_windows}
    problems = []
    if any(named.values()):
        racks = {rack_identity(str(rack_of(site.of(name)))) for name in gpu_nodes}
        problems += [
            f"rollout_{variable}: no GPU node is in rack {rack}.{suggestion(rack, racks)}"
            for variable, names in named.items()
            for rack in names
            if rack_identity(rack) not in racks
        ]
    if isinstance(settings.canary, str) and settings.canary not in gpu_nodes:
        problems.append(f"rollout_canary: {settings.canary} is not a GPU node.{suggestion(settings.canary, gpu_nodes)}")
    if problems:
        raise InputError(*problems)


def schedule_in_rack(settings: Settings, own: HostSettings, node: Site) -> Schedule | None:
    by_rack = {rack_identity(rack): windows for rack, windows in settings.rack_windows.items()}
    return own.schedule(by_rack.get(rack_identity(rack_of(node) or "")))

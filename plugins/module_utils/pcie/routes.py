"""Names for bridges that stay the same when firmware or a new card renumbers the buses."""

from __future__ import annotations

from .sysfs import SysfsTree
from .tree import Device


def routes(tree: SysfsTree) -> dict[str, str]:
    """By address: the host bridge, then the slot and function of each step down, as in `3of12 01.0/00.0/02.0`."""
    anchors = _anchors(tree)
    return {
        device.address: f"{anchors[device.root_bus]} {_steps(tree, device)}"
        for device in tree.devices.values()
        if device.is_bridge and device.root_bus in anchors
    }


def _steps(tree: SysfsTree, device: Device) -> str:
    return "/".join(step.address[-4:] for step in [*tree.above(device), device])


def _anchors(tree: SysfsTree) -> dict[str, str]:
    """A host bridge's ACPI name. Without one, its position, which is valid while the number of them is the same."""
    folders = [name for name in tree.host.list_directory("/sys/devices") if name.startswith("pci")]
    names = [tree.host.read_attribute(f"/sys/devices/{folder}/firmware_node/path") or "" for folder in folders]
    return {
        folder[3:]: name if len(name.split()) == 1 and names.count(name) == 1 else f"{place}of{len(folders)}"
        for place, (folder, name) in enumerate(zip(folders, names), start=1)
    }

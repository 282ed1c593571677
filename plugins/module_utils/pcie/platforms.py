"""The board designs that differ in what GPUDirect RDMA needs of them."""

from __future__ import annotations

from typing import Literal

from ..firmware.chips import MELLANOX
from .tree import NVIDIA, Device, Tree

Platform = Literal["conventional", "data_direct", "inline", "numa"]

# GPUs that are only built into NVLink boards, from P100 to GB300. From B200 on, their NVSwitches are not PCI devices.
_NVLINK_GPUS = {0x15F9, 0x1DB1, 0x1DB5, 0x1DB8, 0x20B0, 0x20B2, 0x2324, 0x2330, 0x2335, 0x2901, 0x2941, 0x3182, 0x31C2}


def is_grace_port(device: Device) -> bool:
    return device.vendor == NVIDIA and device.device_id in (0x22B1, 0x22B2, 0x22B8)


def is_vera_port(device: Device) -> bool:
    return device.vendor == NVIDIA and device.device_id in (0x2F95, 0x2F96)


def is_adapter_switch(device: Device) -> bool:
    """A port of the PCIe switch inside a ConnectX or a BlueField-3."""
    return device.vendor == MELLANOX and device.device_id in (0x1979, 0x197B, 0x197C)


def detect_platform(tree: Tree) -> Platform:
    if any(device.is_data_direct for device in tree.devices.values()):
        return "data_direct"
    parents = [tree.above(gpu)[-1] for gpu in tree.gpus if tree.above(gpu)]
    if any(is_grace_port(parent) or is_vera_port(parent) for parent in parents):
        return "numa"
    nics = [device for device in tree.devices.values() if device.is_nic]
    switches = {bridge for nic in nics for bridge in tree.above(nic) if is_adapter_switch(bridge)}
    return "inline" if any(switches.intersection(tree.above(gpu)) for gpu in tree.gpus) else "conventional"


def has_nvlink(tree: Tree) -> bool:
    """Whether GPUs reach each other without PCIe. Bridged pairs of PCIe cards do not count: they join two only."""
    nvswitch = any(device.is_nvswitch for device in tree.devices.values())
    return nvswitch or all(gpu.device_id in _NVLINK_GPUS for gpu in tree.gpus)

"""A PCIe tree from saved lspci output: with names or numbers, decoded by -vvv or dumped by -xxxx."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ansible_collections.railwright.fabric.plugins.module_utils.acs.patterns import BIT_NAMES
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError, InputError
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.chips import MELLANOX, chip_named
from ansible_collections.railwright.fabric.plugins.module_utils.pcie.config_space import ATS, find_capability, read_acs
from ansible_collections.railwright.fabric.plugins.module_utils.pcie.tree import (
    NVIDIA,
    AcsRegister,
    Device,
    Link,
    Tree,
    full_address,
)
from railwright.inspection.reading import squeezed

HEADING = re.compile(r"((?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])\s+([^:]{1,80}): (.*)")
_HEX_ROW = re.compile(r"([0-9a-f]{1,2}0):((?:\s+[0-9a-f]{2}){16})")
_CLASSES = {
    "Ethernet controller": 0x0200,
    "Infiniband controller": 0x0207,
    "Network controller": 0x0280,
    "VGA compatible controller": 0x0300,
    "3D controller": 0x0302,
    "PCI bridge": 0x0604,
    "Bridge": 0x0680,
    "InfiniBand": 0x0C06,
}
# Where lspci printed a name in place of a number: an ID that is treated the same.
_NAMED_IDS = (
    (MELLANOX, "Data Direct", 0x2100),
    (MELLANOX, "PCIe Bridge", 0x197C),
    (MELLANOX, "Virtual Function", 0x101E),
    (NVIDIA, "Grace", 0x22B1),
    (NVIDIA, "Vera", 0x2F95),
    (NVIDIA, r"SXM|\[(HGX )?G?B[23]00", 0x2330),
)
_VIRTUAL_FUNCTIONS = (0x1018, 0x101A, 0x101C, 0x101E)
_EMULATED = re.compile(r"QEMU|VMware|Hyper-V|VirtualBox|XenSource|440FX|\b(1b36|15ad):")


@dataclass
class _Block:
    address: str
    class_name: str
    description: str
    lines: list[str] = field(default_factory=list)
    config: bytearray = field(default_factory=bytearray)

    def find(self, pattern: str) -> re.Match[str] | None:
        return next(filter(None, map(re.compile(pattern).match, self.lines)), None)

    def read(self, offset: int, length: int) -> bytes:
        return bytes(self.config[offset : offset + length])

    @property
    def bus(self) -> str:
        return self.address[:-5]

    @property
    def bus_below(self) -> str | None:
        found = self.find(r"Bus: primary=\w+, secondary=([0-9a-f]{2})")
        dumped = f"{self.config[0x19]:02x}" if len(self.config) >= 64 and self.config[0x0E] & 0x7F == 1 else None
        number = found[1] if found else dumped
        return f"{self.bus[:-2]}{number}" if number else None


class SavedTree(Tree):
    def __init__(self, lines: Iterable[str]) -> None:
        self._blocks = _read_blocks(lines)
        below = {block.address: block.bus_below for block in self._blocks.values()}
        # Buses are numbered downward, so any other claim is of a bridge that was never set up.
        self._bridges = {bus: self._blocks[name] for name, bus in below.items() if bus and bus > name[:-5]}
        # In a guest, a virtual function is all that there is of a NIC.
        self.guest = any(_EMULATED.search(block.description) for block in self._blocks.values())
        super().__init__(map(self._device, self._blocks.values()))

    def acs(self, device: Device) -> AcsRegister | None:
        block = self._blocks[device.address]
        capability, control = block.find("ACSCap:(.*)"), block.find(r"ACSCtl:(.*DirectTrans[+-])")
        if capability and control:
            return AcsRegister(_bits(capability[1]), _bits(control[1]))
        if len(block.config) == 4096:
            return read_acs(block.read)
        if block.find("Capabilities:.*Access Control Services"):
            raise HostError("the file does not show its ACSCtl line")
        _require_capabilities(block)
        return None

    def has_ats(self, device: Device) -> bool:
        block = self._blocks[device.address]
        if len(block.config) == 4096:
            return find_capability(block.read, ATS) is not None
        _require_capabilities(block)
        return block.find("Capabilities:.*Address Translation Service") is not None

    def link(self, device: Device) -> Link | None:
        figures = r".*?Speed ([0-9]{1,3}(?:\.[0-9])?)GT/s.*?Width x([0-9]{1,3})"
        now, most = (self._blocks[device.address].find(f"{name}:{figures}") for name in ("LnkSta", "LnkCap"))
        return Link(float(now[1]), int(now[2]), float(most[1]), int(most[2])) if now and most else None

    def board_uuid(self, device: Device) -> str | None:
        found = self._blocks[device.address].find(r"\[V3\] [^:]*: (.+)")
        return found[1] if found else None

    def vpd_holds(self, device: Device, text: str) -> bool:
        return any(text in line for line in self._blocks[device.address].lines)

    def iommu_group(self, device: Device) -> str | None:
        found = self._blocks[device.address].find(r"(?:Flags:.*)?IOMMU group:? ([0-9]+)")
        return found[1] if found else None

    def shows_buses(self) -> bool:
        return all(self._blocks[device.address].bus_below for device in self.devices.values() if device.is_bridge)

    def gap(self) -> str | None:
        """Why this seems to be only a part of what lspci printed."""
        buses = {block.bus for block in self._blocks.values()}
        for bus, bridge in self._bridges.items():
            if bus not in buses and bridge.find(r".*DLActive\+"):
                return f"the bridge {bridge.address} has a link, but no device below it"
        *earlier, last = self._blocks.values()
        twins = [len(block.lines) for block in earlier if block.description == last.description]
        if twins and len(last.lines) < min(twins) - 2:
            return f"it ends in the middle of {last.address}"
        return None

    def _device(self, block: _Block) -> Device:
        top = block
        while top.bus in self._bridges:
            top = self._bridges[top.bus]
        vendor, device_id = _ids(block)
        numa_node = block.find(r"(?:Flags:.*)?NUMA node:? ([0-9]{1,4})")
        driver = block.find("Kernel driver in use: (.+)")
        return Device(
            block.address,
            vendor,
            device_id,
            _class_code(block),
            parent=self._bridges[block.bus].address if block.bus in self._bridges else None,
            root_bus=top.bus,
            numa_node=int(numa_node[1]) if numa_node else -1,
            driver=driver[1] if driver else None,
            virtual_function=vendor == MELLANOX and device_id in _VIRTUAL_FUNCTIONS and not self.guest,
        )


def _read_blocks(lines: Iterable[str]) -> dict[str, _Block]:
    blocks: dict[str, _Block] = {}
    block = None
    for line in squeezed(lines):
        if heading := HEADING.fullmatch(line):
            block = _Block(full_address(heading[1]), heading[2], heading[3])
            if blocks.setdefault(block.address, block) is not block:
                raise InputError(f"It lists {block.address} twice. Save one run of lspci to each file.")
        elif block and (row := _HEX_ROW.fullmatch(line)):
            if int(row[1], 16) == len(block.config):
                block.config += bytes.fromhex(row[2])
        elif block and line:
            block.lines.append(line)
    if not blocks:
        raise InputError("It lists no PCI device. Save the output of `sudo lspci -vvv`.")
    return blocks


def _require_capabilities(block: _Block) -> None:
    if not block.find(r"Capabilities: \[") and not block.find("Status: Cap-"):
        raise HostError("the file does not show its capabilities, which lspci -vvv prints for root only")


def _bits(flags: str) -> int:
    return sum(1 << bit for bit, name in enumerate(BIT_NAMES) if f"{name}+" in flags)


def _class_code(block: _Block) -> int:
    if len(block.config) >= 16:
        return int.from_bytes(block.config[10:12], "little")
    number = re.fullmatch(r"(?:.*\[|Class )?([0-9a-f]{4})\]?", block.class_name)
    return int(number[1], 16) if number else _CLASSES.get(block.class_name, 0)


def _ids(block: _Block) -> tuple[int, int]:
    if len(block.config) >= 16:
        return int.from_bytes(block.config[:2], "little"), int.from_bytes(block.config[2:4], "little")
    text = block.description
    if numbers := re.search(r"\b([0-9a-f]{4}):([0-9a-f]{4})\b", text):
        return int(numbers[1], 16), int(numbers[2], 16)
    vendor = MELLANOX if text.startswith("Mellanox") else NVIDIA if text.upper().startswith("NVIDIA") else 0
    if number := re.search(r"Device ([0-9a-f]{4})\b", text):
        return vendor, int(number[1], 16)
    for maker, name, device_id in _NAMED_IDS:
        if maker == vendor and re.search(name, text):
            return vendor, device_id
    product = re.search(r"BlueField-[0-9]|ConnectX-[0-9]( [DL]x)?", text)
    chip = chip_named(product[0]) if product else None
    return vendor, chip.device_ids[0] if chip else 0

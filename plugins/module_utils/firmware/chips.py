"""NVIDIA's adapter and switch chips, and the ways in which tools name them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal, Optional

MELLANOX = 0x15B3


@dataclass(frozen=True)
class Chip:
    # The key in firmware_minimum and firmware_pinned.
    name: str
    title: str
    kind: Literal["hca", "switch"]
    # The first number of all its firmware versions.
    family: int
    # PCI device IDs. Tools print them in decimal, as in MT4129.
    device_ids: tuple[int, ...]
    # NVIDIA's minimum for SHARP 3.7. For a chip that 3.7 does not list, the oldest version that any release lists.
    default_minimum: Optional[str] = None
    # Takes part in SHARP's streaming aggregation, which is what NCCL uses.
    streaming: bool = False

    @property
    def example(self) -> str:
        return self.default_minimum or f"{self.family}.xx.xxxx"


CHIPS = (
    Chip("connectx3", "ConnectX-3", "hca", 2, (0x1003, 0x1007)),
    Chip("connectx4", "ConnectX-4", "hca", 12, (0x1013,)),
    Chip("connectx4lx", "ConnectX-4 Lx", "hca", 14, (0x1015,)),
    Chip("connectx5", "ConnectX-5", "hca", 16, (0x1017, 0x1019)),
    Chip("connectx6", "ConnectX-6", "hca", 20, (0x101B,), "20.38.1900", streaming=True),
    Chip("connectx6dx", "ConnectX-6 Dx", "hca", 22, (0x101D,), "22.38.1900", streaming=True),
    Chip("connectx6lx", "ConnectX-6 Lx", "hca", 26, (0x101F,)),
    Chip("connectx7", "ConnectX-7", "hca", 28, (0x1021,), "28.38.1900", streaming=True),
    Chip("connectx8", "ConnectX-8", "hca", 40, (0x1023,), "40.45.1020", streaming=True),
    Chip("bluefield2", "BlueField-2", "hca", 24, (0xA2D6,), streaming=True),
    Chip("bluefield3", "BlueField-3", "hca", 32, (0xA2DC,), streaming=True),
    Chip("switchib", "Switch-IB", "switch", 11, (0xCB20,)),
    Chip("switchib2", "Switch-IB 2", "switch", 15, (0xCF08,), "15.2008.2300"),
    Chip("quantum", "Quantum", "switch", 27, (0xD2F0,), "27.2012.1010", streaming=True),
    Chip("quantum2", "Quantum-2", "switch", 31, (0xD2F2,), "31.2012.1024", streaming=True),
    Chip("quantum3", "Quantum-3", "switch", 35, (0xD2F4,), "35.2014.1000", streaming=True),
)
BY_NAME = {chip.name: chip for chip in CHIPS}
BY_FAMILY = {chip.family: chip for chip in CHIPS}
BY_DEVICE_ID = {device_id: chip for chip in CHIPS for device_id in chip.device_ids}


def plain_name(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def chip_named(name: str) -> Optional[Chip]:
    """By any spelling of its name, such as ConnectX-7, or by its part number, such as MT4129."""
    plain = plain_name(name)
    part = re.fullmatch(r"mt([0-9]{4,5})", plain)
    return BY_DEVICE_ID.get(int(part[1])) if part else BY_NAME.get(plain)

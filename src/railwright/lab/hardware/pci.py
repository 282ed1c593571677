"""A PCI Express device, and the bytes of its configuration space and vital product data."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from railwright.lab.hosts import Hca

ENDPOINT, ROOT_PORT, UPSTREAM_PORT, DOWNSTREAM_PORT = 0, 4, 5, 6
BRIDGE_CLASS = 0x060400

ACS_CAPABILITY = 0x005F
# What the kernel sets when there is an IOMMU: source validation, both redirects and upstream forwarding.
ACS_ISOLATION = 0x001D
ACS_CONTROL_OFFSET = 0x106


@dataclass
class PciDevice:
    address: str
    vendor: int
    device: int
    class_code: int = BRIDGE_CLASS
    port_type: int = ENDPOINT
    children: list[PciDevice] = field(default_factory=list)
    numa_node: int = 0
    """Read from root ports; it holds for all below them."""
    generation: int = 5
    width: int = 16
    driver: str | None = None
    hca: Hca | None = None
    board_id: str | None = None
    """The VPD keyword V3, which is equal on the functions of one adapter."""
    manages_nvswitches: bool = False
    virtual_function_of: str | None = None

    @property
    def has_acs(self) -> bool:
        return self.port_type in (ROOT_PORT, DOWNSTREAM_PORT)

    @property
    def bus(self) -> int:
        return int(self.address.split(":")[1], 16)

    @property
    def link_speed(self) -> str:
        return f"{2**self.generation}.0 GT/s PCIe"

    def walk(self, above: tuple[PciDevice, ...] = ()) -> Iterator[tuple[PciDevice, ...]]:
        """The path from the root port to this device, and to each below it."""
        yield (*above, self)
        for child in self.children:
            yield from child.walk((*above, self))

    def config_space(self) -> bytes:
        space = bytearray(4096)
        has_capabilities, memory_and_bus_master = 0x0010, 0x0006
        header = (self.vendor, self.device, memory_and_bus_master, has_capabilities, self.class_code << 8)
        struct.pack_into("<HHHHI", space, 0, *header)
        if self.children:
            space[0x0E] = 1
            space[0x18:0x1B] = self.bus, self.children[0].bus, max(path[-1].bus for path in self.walk())
        space[0x34] = 0x40
        link = self.width << 4 | self.generation
        struct.pack_into("<BBH8xI2xH", space, 0x40, 0x10, 0, self.port_type << 4 | 2, link, link)
        if self.has_acs:
            struct.pack_into("<IHH", space, 0x100, 0x0001000D, ACS_CAPABILITY, ACS_ISOLATION)
        return bytes(space)

    def vital_product_data(self) -> bytes:
        name = b"NVIDIA ConnectX-8 SuperNIC"
        entries = {b"PN": b"900-9X86E-00CX-SP0", b"V3": str(self.board_id).encode()}
        if self.manages_nvswitches:
            entries[b"VA"] = b"MLX:MN=MLNX:SMDL=SW_MNG"
        body = b"".join(key + bytes([len(value)]) + value for key, value in entries.items()) + b"RV\x01"
        data = struct.pack("<BH", 0x82, len(name)) + name + struct.pack("<BH", 0x90, len(body) + 1) + body
        return data + bytes([-sum(data) % 256, 0x78])


def write_acs_control(config: Path, value: int) -> None:
    with config.open("r+b") as file:
        file.seek(ACS_CONTROL_OFFSET)
        file.write(struct.pack("<H", value & ACS_CAPABILITY))

"""The PCI tree of each kind of host."""

from collections.abc import Iterator

from railwright.lab.hardware.pci import DOWNSTREAM_PORT, ROOT_PORT, UPSTREAM_PORT, PciDevice
from railwright.lab.hosts import Hca, Host

NVIDIA, MELLANOX = 0x10DE, 0x15B3
GPU_CLASS, INFINIBAND_CLASS, ETHERNET_CLASS = 0x030200, 0x020700, 0x020000

Ids = tuple[int, int]
XEON_ROOT: Ids = (0x8086, 0x352A)
GRACE_ROOT: Ids = (NVIDIA, 0x22B1)
QEMU_ROOT: Ids = (0x1B36, 0x000C)
BROADCOM_SWITCH: Ids = (0x1000, 0xC030)
MICROCHIP_SWITCH: Ids = (0x11F8, 0x4128)
CONNECTX_SWITCH: Ids = (MELLANOX, 0x197C)
VIRTUAL_SWITCH: Ids = (0x104C, 0x8233)

# Per GPU: the NIC's PCI domain, the GPU's, and the slot of the shared switch's port toward the GPU.
GB300_DOMAINS = ((0x00, 0x09, 1), (0x02, 0x08, 3), (0x10, 0x19, 1), (0x12, 0x18, 3))


def root_ports(host: Host) -> list[PciDevice]:
    if host.role != "gpu":
        return [_root(XEON_ROOT, _at(0x15, 1), 0, _nic(_at(0x16), hca)) for hca in host.hcas]
    return list({"h100": _h100, "b300": _b300, "gb300": _gb300, "vm": _vm}[str(host.platform)](host))


def device_paths(host: Host) -> list[tuple[PciDevice, ...]]:
    """For each device, the path from its root port to it."""
    return [path for root in root_ports(host) for path in root.walk()]


def _h100(host: Host) -> Iterator[PciDevice]:
    """Each GPU shares a switch with its rail and a drive. The NVSwitches and the other NICs are elsewhere."""
    others = {hca.purpose: hca for hca in host.hcas}
    nvswitches = {slot: PciDevice(_at(5 + slot), NVIDIA, 0x22A3, 0x068000, width=2) for slot in range(4)}
    yield _root(XEON_ROOT, _at(2, 1), 0, _switch(MICROCHIP_SWITCH, 3, nvswitches))
    for index, rail in enumerate(host.rails):
        bus = 0x15 + 0x18 * index
        drive = PciDevice(_at(bus + 5), 0x144D, 0xA80A, 0x010802, generation=4, width=4, driver="nvme")
        switch = _switch(
            BROADCOM_SWITCH, bus + 1, {0: _gpu(_at(bus + 3), 0x2330), 1: _nic(_at(bus + 4), rail), 2: drive}
        )
        if index == 0:
            function = _nic(_at(bus + 4, function=2), others["virtual"])
            function.virtual_function_of = _at(bus + 4)
            switch.children[1].children.append(function)
        yield _root(XEON_ROOT, _at(bus, 1), index // 4, switch)
    yield _root(XEON_ROOT, _at(0xD7, 1), 1, _nic(_at(0xD8), others["storage"]))
    yield _root(XEON_ROOT, _at(0xE2, 1), 1, _nic(_at(0xE3), others["management"]))


def _b300(host: Host) -> Iterator[PciDevice]:
    """Inline: each GPU hangs off the switch inside its ConnectX-8. The NVSwitches are no PCI devices."""
    managers = [hca for hca in host.hcas if hca.purpose == "nvswitch"]
    functions = [_nic(_at(3, function=number), hca) for number, hca in enumerate(managers)]
    for number, function in enumerate(functions):
        function.generation, function.width = 4, 2
        function.board_id = f"{managers[0].guid:032x}"
        function.manages_nvswitches = number < 2
    bridge = _root(XEON_ROOT, _at(2, 1), 0, functions[0])
    bridge.children += functions[1:]
    yield bridge
    for index, rail in enumerate(host.rails):
        bus = 0x15 + 0x18 * index
        gpu = _switch(CONNECTX_SWITCH, bus + 4, {0: _gpu(_at(bus + 6), 0x3182)})
        below = {0: _nic(_at(bus + 3), rail), 2: gpu}
        yield _root(XEON_ROOT, _at(bus, 1), index // 4, _switch(CONNECTX_SWITCH, bus + 1, below))


def _gb300(host: Host) -> Iterator[PciDevice]:
    """Data Direct: the NIC is in another domain than its GPU, beside which it has a DMA function."""
    for index, (rail, (nic_domain, domain, gpu_slot)) in enumerate(zip(host.rails, GB300_DOMAINS, strict=True)):
        nic = _nic(_at(3, domain=nic_domain), rail)
        dma = PciDevice(_at(3, domain=domain), MELLANOX, 0x2100, 0x080100, driver="mlx5_ib")
        nic.board_id = dma.board_id = f"{rail.guid:032x}"
        gpu = _switch(CONNECTX_SWITCH, 4, {0: _gpu(_at(6, domain=domain), 0x31C2)}, domain)
        for place, below in ((nic_domain, {0: nic}), (domain, {0: dma, gpu_slot: gpu})):
            yield _root(GRACE_ROOT, _at(0, domain=place), index // 2, _switch(CONNECTX_SWITCH, 1, below, place))


def _vm(host: Host) -> Iterator[PciDevice]:
    """GPUs and NICs passed through in pairs, behind emulated switches."""
    for index, rail in enumerate(host.rails):
        bus = 0x20 + 0x10 * index
        pair = {0: _gpu(_at(bus + 3), 0x2330), 1: _nic(_at(bus + 4), rail)}
        yield _root(QEMU_ROOT, _at(bus), index // 4, _switch(VIRTUAL_SWITCH, bus + 1, pair))


def _at(bus: int, slot: int = 0, function: int = 0, domain: int = 0) -> str:
    return f"{domain:04x}:{bus:02x}:{slot:02x}.{function}"


def _root(ids: Ids, address: str, numa_node: int, child: PciDevice) -> PciDevice:
    port = _port(ids, address, ROOT_PORT, [child])
    port.numa_node = numa_node
    return port


def _switch(ids: Ids, bus: int, below: dict[int, PciDevice], domain: int = 0) -> PciDevice:
    ports = [_port(ids, _at(bus + 1, slot, domain=domain), DOWNSTREAM_PORT, [child]) for slot, child in below.items()]
    return PciDevice(_at(bus, domain=domain), *ids, port_type=UPSTREAM_PORT, children=ports, driver="pcieport")


def _port(ids: Ids, address: str, port_type: int, children: list[PciDevice]) -> PciDevice:
    generation, width = children[0].generation, children[0].width
    return PciDevice(
        address, *ids, port_type=port_type, children=children, generation=generation, width=width, driver="pcieport"
    )


def _gpu(address: str, device: int) -> PciDevice:
    return PciDevice(address, NVIDIA, device, GPU_CLASS, driver="nvidia")


def _nic(address: str, hca: Hca) -> PciDevice:
    class_code, generation = (ETHERNET_CLASS, 4) if hca.purpose == "management" else (INFINIBAND_CLASS, 5)
    return PciDevice(
        address, MELLANOX, hca.chip.device_id, class_code, generation=generation, driver="mlx5_core", hca=hca
    )

"""Generates a host's /sys, in the shape that lspci, setpci and ibstat read."""

from pathlib import Path

from railwright.lab.fabric import Fabric
from railwright.lab.hardware.attributes import link, write_attributes
from railwright.lab.hardware.infiniband import write_adapter
from railwright.lab.hardware.pci import PciDevice
from railwright.lab.hardware.platforms import device_paths
from railwright.lab.hosts import Host

VENDOR_AND_PRODUCT = {
    "h100": ("NVIDIA", "DGXH100"),
    "b300": ("NVIDIA", "DGXB300"),
    "gb300": ("NVIDIA", "GB300 NVL"),
    "vm": ("QEMU", "Standard PC (Q35 + ICH9, 2009)"),
    None: ("Supermicro", "SYS-121H-TNR"),
}


def device_folder(sys: Path, path: tuple[PciDevice, ...]) -> Path:
    return sys.joinpath("devices", f"pci{path[0].address[:7]}", *(device.address for device in path))


def write_sysfs(sys: Path, host: Host, fabric: Fabric) -> None:
    for name in ("bus/pci/devices", "fs/cgroup", "kernel/iommu_groups", "module", "class/net"):
        (sys / name).mkdir(parents=True)
    vendor, product = VENDOR_AND_PRODUCT[host.platform]
    write_attributes(sys / "devices/virtual/dmi/id", {"sys_vendor": vendor, "product_name": product})
    link(sys / "class/dmi/id", sys / "devices/virtual/dmi/id")
    write_attributes(sys / "devices/system/cpu", {"online": "0-1", "possible": "0-1", "present": "0-1"})
    write_attributes(sys / "devices/system/node", {"online": "0-1"})
    for node in range(2):
        write_attributes(sys / f"devices/system/node/node{node}", {"cpulist": node})
    if host.hcas:
        write_attributes(sys / "class/infiniband_mad", {"abi_version": 5})
    if host.platform != "vm":
        (sys / "class/iommu" / ("smmu3.0" if host.platform == "gb300" else "dmar0")).mkdir(parents=True)
    for path in device_paths(host):
        folder, device = device_folder(sys, path), path[-1]
        _write_device(sys, folder, device, path[0].numa_node)
        if device.hca:
            write_adapter(sys, folder, host, device.hca, fabric)


def _write_device(sys: Path, folder: Path, device: PciDevice, numa_node: int) -> None:
    write_attributes(
        folder,
        {
            "vendor": f"{device.vendor:#06x}",
            "device": f"{device.device:#06x}",
            "class": f"{device.class_code:#08x}",
            "irq": 0,
            "resource": b"",
            "config": device.config_space(),
            "numa_node": numa_node,
            "current_link_speed": device.link_speed,
            "max_link_speed": device.link_speed,
            "current_link_width": device.width,
            "max_link_width": device.width,
        },
    )
    # The kernel shows other users the first 64 bytes alone. A file cannot do that, so they get none.
    (folder / "config").chmod(0o600)
    link(sys / "bus/pci/devices" / device.address, folder)
    if device.driver:
        driver = sys / "bus/pci/drivers" / device.driver
        link(driver / device.address, folder)
        link(folder / "driver", driver)
    if device.board_id:
        write_attributes(folder, {"vpd": device.vital_product_data()})
        (folder / "vpd").chmod(0o600)
    if device.virtual_function_of:
        physical = folder.with_name(device.virtual_function_of)
        link(folder / "physfn", physical)
        link(physical / "virtfn0", folder)
        write_attributes(physical, {"sriov_numvfs": 1})

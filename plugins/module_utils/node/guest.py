"""Whether a host is a virtual machine."""

from __future__ import annotations

import re
from typing import Optional

from ..core.host import Host

_HYPERVISORS = re.compile(r"QEMU|KVM|VMware|VirtualBox|Virtual Machine|Xen|OpenStack|KubeVirt|Cloud Hypervisor|Bochs")
# These rent bare metal under the same names.
_CLOUDS = re.compile(r"Amazon EC2|Google Compute Engine")
# In SMBIOS, bit 4 of the second extension byte of the BIOS's characteristics.
_EXTENSION_BYTE, _VIRTUAL_MACHINE = 0x13, 0x10


def is_guest(host: Host) -> bool:
    """DMI can be passed on from the host, and Arm has no CPU flag, so any one sign is enough."""
    names = " ".join(host.read_attribute(f"/sys/class/dmi/id/{name}") or "" for name in ("sys_vendor", "product_name"))
    by_firmware = _firmware_says_virtual(host)
    if by_firmware is None and _CLOUDS.search(names):
        by_firmware = "metal" not in names
    # The first CPU is enough; describing all of them takes the kernel long on a large node.
    has_flag = re.search(rb"^flags\s*:.* hypervisor\b", _start_of(host, "/proc/cpuinfo"), re.MULTILINE)
    return bool(by_firmware or has_flag or _HYPERVISORS.search(names))


def _firmware_says_virtual(host: Host) -> Optional[bool]:
    """None where the table is too short to say, or only root may read it."""
    table = _start_of(host, "/sys/firmware/dmi/entries/0-0/raw")
    if len(table) <= _EXTENSION_BYTE or table[1] <= _EXTENSION_BYTE:
        return None
    return bool(table[_EXTENSION_BYTE] & _VIRTUAL_MACHINE)


def _start_of(host: Host, path: str) -> bytes:
    try:
        with host.path(path).open("rb") as stream:
            return stream.read(8192)
    except OSError:
        return b""

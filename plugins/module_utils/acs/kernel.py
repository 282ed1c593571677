"""What the node's kernel allows, which is known before any node is drained to try it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..core.errors import HostError
from ..core.host import Host
from ..pcie.tree import Tree
from .patterns import ISOLATED
from .registers import Bridge

_FIRST_WITH_PATTERNS = (6, 11)


def is_locked_down(host: Host) -> bool:
    """Then not even root may write to config space."""
    return bool(
        re.search(r"\[(integrity|confidentiality)\]", host.read_attribute("/sys/kernel/security/lockdown") or "")
    )


def require_patterns_option(host: Host, is_booted: bool) -> None:
    """Until the reboot, a newer kernel that is installed may be the next one."""
    release = host.read_attribute("/proc/sys/kernel/osrelease")
    installed = [] if is_booted else [name for name in host.list_directory("/boot") if name.startswith("vmlinuz-")]
    if release is None or max(map(_version, [release, *installed])) >= _FIRST_WITH_PATTERNS:
        return
    # Vendors have put the option into older kernels, whose symbols then name it.
    if "config_acs" not in (host.read_attribute("/proc/kallsyms") or ""):
        raise HostError(
            f"The kernel {release} ignores pci=config_acs=, which came with Linux 6.11. Install 6.14-nvidia or newer. "
            "Without Data Direct or Secure Boot, acs_persistence: auto needs no such kernel."
        )


def shows_patterns_applied(tree: Tree, bridges: Iterable[Bridge]) -> bool:
    """The kernel puts what is below a port that does not isolate into that port's IOMMU group, once, at boot."""
    open_ports = {
        bridge.device.address: tree.iommu_group(bridge.device)
        for bridge in bridges
        if bridge.settable.mask & ~bridge.settable.value & ISOLATED.value
    }
    below = [device for device in tree.devices.values() if device.parent in open_ports]
    return bool(below) and all(
        tree.iommu_group(device) and tree.iommu_group(device) == open_ports[str(device.parent)] for device in below
    )


def _version(release: str) -> tuple[int, ...]:
    found = re.match(r"(?:vmlinuz-)?([1-9][0-9]*)\.([0-9]+)", release)
    return (int(found[1]), int(found[2])) if found else ()

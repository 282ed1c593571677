"""One reading of a node's GPUs and NICs, which all subjects share."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Optional

from ..core.host import Host
from ..pcie.adapters import Adapter, read_adapters
from ..pcie.pairing import DeclaredPairs, Pair, pair_up
from ..pcie.platforms import detect_platform
from ..pcie.sysfs import SysfsTree
from ..pcie.tree import NEAR, Device, Tree

_HYPERVISORS = re.compile(r"QEMU|KVM|VMware|VirtualBox|Virtual Machine|Xen|OpenStack|KubeVirt|Cloud Hypervisor|Bochs")


@dataclass(frozen=True)
class Rail:
    """An RDMA device that carries a GPU's traffic."""

    # The index in PCI order, as nvidia-smi counts. Of GPUs that share the device, the first.
    gpu: int
    adapter: Adapter
    function: Device


class Hardware:
    def __init__(
        self,
        tree: Tree,
        adapters: Sequence[Adapter] = (),
        declared: Optional[DeclaredPairs] = None,
        guest: bool = False,
    ) -> None:
        self.tree = tree
        self.adapters = adapters
        self.guest = guest
        self.declared = declared or {}
        self.platform = detect_platform(tree)
        self.pairs = pair_up(tree, self.platform, adapters, self.declared)
        self.rails = self._rails()
        self.infiniband_rails = [rail for rail in self.rails if rail.adapter.infiniband]

    @property
    def passthrough(self) -> bool:
        """Whether any device is passed through to a guest."""
        return any(device.passed_through for device in self.tree.devices.values())

    @property
    def gpus_passed_through(self) -> bool:
        """Whether all GPUs are passed through, so that the host runs no GPU job itself."""
        return bool(self.tree.gpus) and all(gpu.passed_through for gpu in self.tree.gpus)

    def is_near(self, pair: Pair) -> bool:
        # A GPU on a Grace or Vera root port reaches that CPU's NICs over NVLink-C2C.
        return pair.distance in NEAR or (self.platform == "numa" and pair.distance != "SYS")

    def _rails(self) -> list[Rail]:
        rails: dict[str, Rail] = {}
        for pair in self.pairs:
            for function in pair.functions:
                for adapter in (adapter for adapter in self.adapters if adapter.address == function.address):
                    rails.setdefault(adapter.name, Rail(self.tree.gpus.index(pair.gpu), adapter, function))
        return list(rails.values())


def read_hardware(host: Host, declared: Optional[DeclaredPairs] = None) -> Hardware:
    return Hardware(SysfsTree(host), read_adapters(host), declared, is_guest(host))


def is_guest(host: Host) -> bool:
    """DMI can be passed on from the host, and Arm has no CPU flag, so either sign is enough."""
    names = (host.read_attribute(f"/sys/class/dmi/id/{name}") or "" for name in ("sys_vendor", "product_name"))
    if _HYPERVISORS.search(" ".join(names)):
        return True
    try:
        # The first CPU is enough; describing all of them takes the kernel long on a large node.
        with host.path("/proc/cpuinfo").open("rb") as stream:
            return re.search(rb"^flags\s*:.* hypervisor\b", stream.read(8192), re.MULTILINE) is not None
    except OSError:
        return False

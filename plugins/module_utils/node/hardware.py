"""One reading of a node's GPUs and NICs, which all subjects share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Optional

from ..core.host import Host
from ..pcie.adapters import Adapter, Port, read_adapters
from ..pcie.pairing import DeclaredPairs, Pair, nvswitch_managers, pair_up
from ..pcie.platforms import detect_platform
from ..pcie.ports import PortName, unused_ports
from ..pcie.sysfs import SysfsTree
from ..pcie.tree import NEAR, Device, Tree
from .guest import is_guest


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
        self.nvswitch_managers = nvswitch_managers(tree, adapters)
        self.pairs = pair_up(tree, self.platform, adapters, self.declared, self.nvswitch_managers)
        self.rails = self._rails()
        self.infiniband_rails = [rail for rail in self.rails if rail.adapter.infiniband]
        # The Ethernet half of an InfiniBand card serves storage or nothing, and NCCL_IB_HCA leaves it out.
        cards = {rail.function.card for rail in self.infiniband_rails}
        self.used_rails = [rail for rail in self.rails if rail.adapter.infiniband or rail.function.card not in cards]
        self.unused_ports = self._unused_ports()

    def ports_of(self, rail: Rail) -> list[Port]:
        """Those that are meant to carry traffic."""
        return [port for port in rail.adapter.ports if (rail.adapter.name, port.number) not in self.unused_ports]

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

    def _unused_ports(self) -> set[PortName]:
        # A function that the inventory names counts as a card of its own, and so must be cabled.
        declared = {function for pair in self.pairs if pair.declared for function in pair.functions}
        cards: dict[str, list[Adapter]] = {}
        for rail in self.used_rails:
            key = rail.function.address if rail.function in declared else rail.function.card
            cards.setdefault(key, []).append(rail.adapter)
        return unused_ports(list(cards.values()))

    def _rails(self) -> list[Rail]:
        rails: dict[str, Rail] = {}
        for pair in self.pairs:
            for function in pair.functions:
                for adapter in (adapter for adapter in self.adapters if adapter.address == function.address):
                    rails.setdefault(adapter.name, Rail(self.tree.gpus.index(pair.gpu), adapter, function))
        return list(rails.values())


def read_hardware(host: Host, declared: Optional[DeclaredPairs] = None) -> Hardware:
    return Hardware(SysfsTree(host), read_adapters(host), declared, is_guest(host))

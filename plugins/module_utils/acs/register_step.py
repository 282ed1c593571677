"""The step that writes one bridge's ACS control register."""

from __future__ import annotations

import struct
from dataclasses import dataclass

from ..core.errors import HostError
from ..core.host import Host
from ..core.steps import Effect, Step, text_diff
from ..pcie.config_space import ACS, ACS_CONTROL, find_capability, read_acs
from ..pcie.routes import routes
from ..pcie.sysfs import SysfsTree
from ..pcie.tree import Device
from .patterns import Pattern, bit_names


@dataclass(frozen=True)
class SetAcs(Step):
    """Finds its bridge by route and IDs. An undo may come after a reboot, when the address is another device's."""

    kind = "acs_register"
    route: str
    ids: str
    value: int
    mask: int

    def apply(self, host: Host) -> None:
        tree, bridge = self._find(host)
        offset, control = _locate(tree, bridge)
        target = self._target(control)
        if target != control:
            tree.write_config(bridge, offset, struct.pack("<H", target))
        kept = _locate(tree, bridge)[1]
        if kept != self._target(kept):
            raise HostError(
                f"The bridge {bridge.address} reads {kept:#04x} after {target:#04x} was written. "
                "Firmware may have locked ACS. Check the settings of the BIOS and the PCIe switch."
            )

    def inverse(self, host: Host) -> Step:
        return SetAcs(self.route, self.ids, _locate(*self._find(host))[1] & self.mask, self.mask)

    def diff(self, host: Host) -> dict[str, str]:
        tree, bridge = self._find(host)
        control = _locate(tree, bridge)[1]
        before, after = (f"{bits:#04x} {bit_names(bits) or 'all off'}\n" for bits in (control, self._target(control)))
        return text_diff(f"ACS control of {bridge.address}", before, after)

    def effect(self, host: Host) -> Effect:
        tree, bridge = self._find(host)
        control = _locate(tree, bridge)[1]
        return Effect(f"ACS of {bridge.address}", f"{control:#04x}", f"{self._target(control):#04x}")

    def _target(self, control: int) -> int:
        return Pattern(self.value & self.mask, self.mask).applied_to(control)

    def _find(self, host: Host) -> tuple[SysfsTree, Device]:
        tree = SysfsTree(host)
        for address, route in routes(tree).items():
            if route == self.route and tree.devices[address].ids == self.ids:
                return tree, tree.devices[address]
        raise HostError(
            f"The bridge {self.ids} is no longer at '{self.route}', so its ACS bits were not written. "
            "A reboot resets every bridge to its default."
        )


def _locate(tree: SysfsTree, bridge: Device) -> tuple[int, int]:
    """The control word's offset and value."""
    try:
        with tree.config(bridge) as read:
            offset, register = find_capability(read, ACS), read_acs(read)
    except HostError as error:
        raise HostError(f"Cannot reach the ACS register of {bridge.address}: {error}.") from error
    if offset is None or register is None:
        raise HostError(
            f"The bridge {bridge.address} no longer has ACS. Check it with: sudo lspci -vvv -s {bridge.address}"
        )
    return offset + ACS_CONTROL, register.control

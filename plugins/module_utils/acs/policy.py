"""Which bridges need which bits, on each platform."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from ..core.errors import HostError, InputError
from ..node.hardware import Hardware
from ..pcie.platforms import has_nvlink, is_adapter_switch, is_grace_port, is_vera_port
from ..pcie.tree import NEAR, Device, Tree
from .patterns import DATA_DIRECT_DMA, DATA_DIRECT_ROOT, DIRECT, ISOLATED, NO_COMPLETION_REDIRECT, TRANSLATED, Pattern
from .settings import AcsSettings

Wanted = dict[Device, Pattern]


def platform_of(hardware: Hardware, settings: AcsSettings) -> str:
    return hardware.platform if settings.policy in ("auto", "audit") else settings.policy


def serves_guests(hardware: Hardware) -> bool:
    """An inline board is prepared for guests by turning ATS on, which shows before any guest has started."""
    return hardware.passthrough or (hardware.platform == "inline" and _uses_ats(hardware))


def wanted_patterns(hardware: Hardware, settings: AcsSettings) -> Wanted:
    """In the order of addresses. Some of these bridges have no ACS, so they need no change."""
    platform = platform_of(hardware, settings)
    if platform in ("data_direct", "inline", "numa") and platform != hardware.platform:
        raise InputError(f"acs_policy: this node is a {hardware.platform} platform, not {platform}. Use auto.")
    if platform == "conventional" and hardware.platform == "data_direct":
        raise InputError("acs_policy: the conventional bits break GPUDirect on this Data Direct node. Use auto.")
    wanted = {} if platform == "manual" else _RULES[platform](hardware, settings)
    for address, pattern in settings.bridges.items():
        bridge = hardware.tree.devices.get(address)
        if bridge is None or not bridge.is_bridge:
            raise InputError(f"acs_bridges: this node has no bridge at {address}. Compare with `lspci -D`.")
        if pattern is None:
            wanted.pop(bridge, None)
        else:
            wanted[bridge] = pattern
    return dict(sorted(wanted.items(), key=lambda item: item[0].address))


def _conventional(hardware: Hardware, settings: AcsSettings) -> Wanted:
    tree = hardware.tree
    ends = [(pair.gpu, pair.nic) for pair in hardware.pairs]
    if not (has_nvlink(tree) if settings.nvlink is None else settings.nvlink):
        ends += itertools.combinations(tree.gpus, 2)
    pattern = TRANSLATED if hardware.passthrough and _uses_ats(hardware) else DIRECT
    return {bridge: pattern for one, other in ends for bridge in tree.between(one, other)}


def _data_direct(hardware: Hardware, settings: AcsSettings) -> Wanted:
    tree = hardware.tree
    wanted = _own_ports(tree, ISOLATED)
    for dma in (device for device in tree.devices.values() if device.is_data_direct):
        above_dma = tree.above(dma)
        gpus = [gpu for gpu in tree.gpus if tree.distance(gpu, dma) in NEAR]
        above_gpu = tree.above(gpus[0]) if len(gpus) == 1 else []
        if len(above_dma) != 3 or len(above_gpu) != 5 or not is_grace_port(above_dma[0]):
            raise HostError(
                f"The Data Direct function {dma.address} is not beside exactly one GPU under a Grace root port, "
                "so the ACS bits that it needs are not known. A GPU may have fallen off the bus."
            )
        wanted[above_dma[0]] = DATA_DIRECT_ROOT
        wanted[above_dma[2]] = DATA_DIRECT_DMA
        # The shared switch's port toward the GPU, which is not the GPU's own parent.
        wanted[above_gpu[2]] = NO_COMPLETION_REDIRECT
    return wanted


def _inline(hardware: Hardware, settings: AcsSettings) -> Wanted:
    tree, translated = hardware.tree, _uses_ats(hardware)
    pattern = ISOLATED if translated else DIRECT
    wanted = _all(filter(is_adapter_switch, tree.devices.values()), pattern)
    for pair in hardware.pairs:
        wanted.update(_all([*tree.above(pair.gpu)[:1], *tree.between(pair.gpu, pair.nic)], pattern))
    if translated:
        wanted.update(_all((port for pair in hardware.pairs for port in tree.above(pair.nic)[-1:]), TRANSLATED))
    return wanted


def _numa(hardware: Hardware, settings: AcsSettings) -> Wanted:
    vera_ports = filter(is_vera_port, hardware.tree.devices.values())
    return {**_own_ports(hardware.tree, ISOLATED), **_all(vera_ports, NO_COMPLETION_REDIRECT)}


_RULES = {"conventional": _conventional, "data_direct": _data_direct, "inline": _inline, "numa": _numa}


def _own_ports(tree: Tree, pattern: Pattern) -> Wanted:
    return _all((port for port in tree.devices.values() if is_adapter_switch(port) or is_grace_port(port)), pattern)


def _all(bridges: Iterable[Device], pattern: Pattern) -> Wanted:
    return dict.fromkeys(bridges, pattern)


def _uses_ats(hardware: Hardware) -> bool:
    try:
        return any(hardware.tree.has_ats(pair.nic) for pair in hardware.pairs)
    except HostError as error:
        raise HostError(f"Cannot tell whether a NIC uses ATS: {error}.") from error

"""Which NIC serves which GPU. Where possible, the choice uses only facts that do not change when a port goes down."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Optional

from ..core.errors import InputError
from ..core.values import listed, mapping, text
from .adapters import Adapter
from .platforms import Platform
from .tree import DISTANCES, NEAR, Device, Distance, Tree, full_address

# From a GPU's index or address to the names or addresses of its NICs.
DeclaredPairs = Mapping[str, Sequence[str]]
# Of an HGX B200 and a B300. They tell where VPD cannot be read, as without root.
_NVSWITCH_MANAGER_PSIDS = ("MT_0000001121", "NVD0000000079")


@dataclass(frozen=True)
class Pair:
    gpu: Device
    # The functions of one card, of which a dual-port card has two.
    functions: tuple[Device, ...]
    distance: Distance
    # With Data Direct, the card's function that sits beside the GPU and does its DMA.
    dma: Optional[Device] = None
    declared: bool = False
    # As good as the card that the GPU was given, so it may be a second rail or may not be a rail at all.
    tied: bool = False

    @property
    def nic(self) -> Device:
        return self.functions[0]


@dataclass(frozen=True)
class _Card:
    functions: tuple[Device, ...]
    # What its PCIe link can carry.
    capacity: float
    model: tuple[int, Optional[str]]
    infiniband: bool
    # None unless a port is active.
    rate: Optional[float]
    sm_lid: Optional[str]


def declared_pairs(value: Any) -> dict[str, tuple[str, ...]]:
    def nic(name: Any) -> str:
        return full_address(name) if not isinstance(name, str) or ":" in name else text(name)

    pairs = mapping(value)
    return {
        str(int(gpu)) if gpu.isascii() and gpu.isdigit() else full_address(gpu): listed(nic)(nics or ())
        for gpu, nics in pairs.items()
    }


class MissingGpuError(InputError):
    """The GPUs after a missing one have moved up, so no declared index can be trusted."""


def nvswitch_managers(tree: Tree, adapters: Sequence[Adapter]) -> set[str]:
    """The addresses of the InfiniBand functions through which an HGX B200 or B300 manages its NVSwitches."""
    if any(device.is_nvswitch for device in tree.devices.values()):
        return set()  # Those of earlier boards need none, and VPD is slow to read.
    nics = [device for device in tree.devices.values() if device.is_nic and device.class_code != 0x0200]
    # Only some functions carry the mark, and a guest may see each in a slot of its own.
    known = {adapter.address for adapter in adapters if adapter.psid in _NVSWITCH_MANAGER_PSIDS}
    cards = {nic.card for nic in nics if nic.address in known or tree.vpd_holds(nic, "SMDL=SW_MNG")}
    guids = {adapter.address: adapter.system_guid for adapter in adapters}
    marked = {guids.get(nic.address) for nic in nics if nic.card in cards} - {None}
    return {nic.address for nic in nics if nic.card in cards or guids.get(nic.address) in marked}


def pair_up(
    tree: Tree, platform: Platform, adapters: Sequence[Adapter], declared: DeclaredPairs, no_rails: Collection[str]
) -> list[Pair]:
    """In the order of the GPUs. One with no NIC nearby gets none, unless the whole node is built that way."""
    cards = [card for card in _cards(tree, adapters) if card.functions[0].address not in no_rails]
    derived = _by_vpd(tree, cards) if platform == "data_direct" else _by_position(tree, cards)
    chosen = {_find_gpu(tree, gpu): nics for gpu, nics in declared.items()}
    from_inventory = [
        _declared(tree, derived, gpu, _find_nic(tree, adapters, nic)) for gpu in chosen for nic in chosen[gpu]
    ]
    if wrong := next((pair.nic.address for pair in from_inventory if pair.nic.address in no_rails), None):
        raise InputError(f"gpudirect_pairs: the NIC {wrong} manages the node's NVSwitches, and reaches no other node.")
    kept = [pair for pair in derived if pair.gpu not in chosen and not (pair.tied and declared)]
    return sorted(kept + from_inventory, key=lambda pair: (pair.gpu.address, pair.tied))


def _cards(tree: Tree, adapters: Sequence[Adapter]) -> list[_Card]:
    functions: dict[str, list[Device]] = {}
    for device in tree.devices.values():
        if device.is_nic and not device.virtual_function:
            functions.setdefault(device.card, []).append(device)
    return [_card(tree, tuple(devices), adapters) for devices in functions.values()]


def _card(tree: Tree, functions: tuple[Device, ...], adapters: Sequence[Adapter]) -> _Card:
    own = [adapter for adapter in adapters if adapter.address in {function.address for function in functions}]
    active = [port for adapter in own for port in adapter.ports if port.state == "active"]
    link = tree.link(functions[0])
    return _Card(
        functions,
        capacity=link.max_speed * link.max_width if link else 0,
        model=(functions[0].device_id, own[0].psid if own else None),
        infiniband=any(adapter.infiniband for adapter in own) or functions[0].class_code != 0x0200,
        rate=max((port.rate or 0 for port in active), default=None),
        sm_lid=active[0].sm_lid if active else None,
    )


def _by_vpd(tree: Tree, cards: Sequence[_Card]) -> list[Pair]:
    """The NIC of a Data Direct board is in another PCI domain than its GPU, so distance would mislead."""
    boards = [(tree.board_uuid(card.functions[0]), card) for card in cards]
    pairs = []
    for dma in (device for device in tree.devices.values() if device.is_data_direct):
        uuid = tree.board_uuid(dma)
        functions = tuple(function for own, card in boards if uuid and own == uuid for function in card.functions)
        gpus = [gpu for gpu in tree.gpus if tree.distance(gpu, dma) in NEAR]
        pairs += [Pair(gpu, functions, tree.distance(gpu, dma), dma) for gpu in gpus if functions]
    return pairs


def _by_position(tree: Tree, cards: Sequence[_Card]) -> list[Pair]:
    reach = {gpu: [card for card in cards if tree.distance(gpu, card.functions[0]) in NEAR] for gpu in tree.gpus}
    if not any(reach.values()):
        # Every NIC is across the CPU, where a management port is as near as a rail.
        fastest = _best(_best(cards, lambda card: card.infiniband), lambda card: card.capacity)
        reach = dict.fromkeys(tree.gpus, fastest)
    best = {gpu: _best_for(tree, gpu, near, cards) for gpu, near in reach.items() if near}

    def pair(gpu: Device, card: _Card, tied: bool) -> Pair:
        return Pair(gpu, card.functions, tree.distance(gpu, card.functions[0]), tied=tied)

    load: Counter[_Card] = Counter()
    pairs = []
    for gpu, equals in best.items():
        card = min(equals, key=load.__getitem__)
        load[card] += 1
        pairs.append(pair(gpu, card, tied=False))
    # Leaving a real rail out would silently cost bandwidth, so a card that looks just like a rail is kept.
    for gpu, equals in best.items():
        pairs += [pair(gpu, card, tied=True) for card in equals if not load[card]]
        load.update(equals)
    return pairs


def _best_for(tree: Tree, gpu: Device, near: Sequence[_Card], cards: Sequence[_Card]) -> list[_Card]:
    best = _best(near, lambda card: -DISTANCES.index(tree.distance(gpu, card.functions[0])))
    best = _best(best, lambda card: card.capacity)
    # A node has more rails than storage adapters, and its rails are of one model and on one fabric.
    best = _best(best, lambda card: sum(other.model == card.model for other in cards))
    if all(card.rate for card in best):
        best = _best(best, lambda card: card.rate or 0)
        best = _best(best, lambda card: sum(other.sm_lid == card.sm_lid for other in cards))
    return _best(best, lambda card: card.infiniband)


def _best(cards: Sequence[_Card], score: Callable[[_Card], float]) -> list[_Card]:
    scores = [score(card) for card in cards]
    return [card for card, own in zip(cards, scores) if own == max(scores)]


def _declared(tree: Tree, derived: Sequence[Pair], gpu: Device, nic: Device) -> Pair:
    dma = next((pair.dma for pair in derived if pair.gpu == gpu and nic in pair.functions), None)
    return Pair(gpu, (nic,), tree.distance(gpu, dma or nic), dma, declared=True)


def _find_gpu(tree: Tree, name: str) -> Device:
    for index, gpu in enumerate(tree.gpus):
        if name in (str(index), gpu.address):
            return gpu
    known = ", ".join(f"{index} ({gpu.address})" for index, gpu in enumerate(tree.gpus)) or "none"
    raise MissingGpuError(f"gpudirect_pairs: this node has no GPU {name}. Its GPUs: {known}.")


def _find_nic(tree: Tree, adapters: Sequence[Adapter], name: str) -> Device:
    address = next((adapter.address for adapter in adapters if adapter.name == name), name)
    nic = tree.devices.get(address or "")
    if nic is None or not nic.is_nic:
        addresses = [device.address for device in tree.devices.values() if device.is_nic]
        known = ", ".join([adapter.name for adapter in adapters] or addresses) or "none"
        raise InputError(f"gpudirect_pairs: this node has no NIC {name}. Its NICs: {known}.")
    return nic

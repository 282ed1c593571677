"""The ports of rails that are down by design: a card's second port, and those between the planes of a RoCE card."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .adapters import Adapter, Port

# An RDMA device and a port's number.
PortName = tuple[str, int]
# A ConnectX-8 with four planes has 12 ports, and data on 3, 6, 9 and 12.
_PORTS_OF_A_PLANE = 3


def unused_ports(cards: Sequence[Sequence[Adapter]]) -> set[PortName]:
    """Each card is given as its RDMA devices."""
    planar = [adapter for card in cards for adapter in card if has_planes(adapter)]
    return _between_planes(planar) | _uncabled([card for card in cards if not any(map(has_planes, card))])


def has_planes(adapter: Adapter) -> bool:
    return len(adapter.ports) > 2 and not adapter.infiniband


def _between_planes(adapters: Sequence[Adapter]) -> set[PortName]:
    """A plane's port is one that has had a link on any rail. Their even spacing shows one that is down on all."""
    planes = {port.number for adapter in adapters for port in adapter.ports if _has_had_link(port)}
    if not planes:
        return set()
    last = max(port.number for adapter in adapters for port in adapter.ports)
    if (step := math.gcd(last, *planes)) > 1:
        step = step if step % _PORTS_OF_A_PLANE else _PORTS_OF_A_PLANE
        planes = set(range(step, last + 1, step))
    return {(adapter.name, port.number) for adapter in adapters for port in adapter.ports if port.number not in planes}


def _uncabled(cards: Sequence[Sequence[Adapter]]) -> set[PortName]:
    """Only where no card has two links, and never a port that has had one since the boot."""
    ports = [[(adapter.name, port) for adapter in card for port in adapter.ports] for card in cards]
    links = [sum(_has_had_link(port) for _, port in card) for card in ports]
    if max(links, default=0) != 1:
        return set()
    cabled_once = (card for card, count in zip(ports, links) if count == 1)
    return {(name, port.number) for card in cabled_once for name, port in card if not _has_had_link(port)}


def _has_had_link(port: Port) -> bool:
    return port.state != "down" or port.has_lost_link

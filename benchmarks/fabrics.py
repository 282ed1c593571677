"""Generated fabrics, for the benchmarks and the tests."""

import itertools

from ansible_collections.railwright.fabric.plugins.module_utils.topology.ibnetdiscover import (
    AGGREGATION_DESCRIPTION,
    AGGREGATION_DEVICE_ID,
)
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import Kind, Link, Node, Topology

QUANTUM2, CONNECTX7 = 0xD2F2, 0x1021
SWITCH_PORTS, FIRST_UPLINK = 64, 33


class Fabric:
    """A topology that is built and damaged by name."""

    def __init__(self) -> None:
        self.topology = Topology()
        self.named: dict[str, Node] = {}

    def switch(self, name: str, description: str | None = None, ports: int = SWITCH_PORTS) -> str:
        node = self._add(name, "switch", description or f"MF0;{name}:MQM9700/U1", QUANTUM2, 0)
        node.port_count = ports
        return name

    def adapter(self, description: str, switch: str, port: int, name: str | None = None) -> None:
        self._add(name or description, "hca", description, CONNECTX7, 1)
        self.join(name or description, 1, switch, port)

    def join(self, one: str, port: int, other: str, other_port: int, width: int = 4, speed: str = "NDR") -> None:
        self.named[one].links[port] = Link(self.named[other].guid, other_port, width, speed)
        self.named[other].links[other_port] = Link(self.named[one].guid, port, width, speed)

    def cut(self, name: str, *ports: int) -> None:
        """As discovery would show it: a node that is left with no cable is gone."""
        node = self.named[name]
        for port in ports or list(node.links):
            link = node.links.pop(port)
            peer = self.topology.nodes[link.peer]
            del peer.links[link.peer_port]
            for each in (node, peer):
                if not each.links:
                    del self.topology.nodes[each.guid]

    def enable_sharp(self) -> "Fabric":
        for name in [name for name, node in self.named.items() if node.is_switch]:
            self.named[name].port_count += 1
            self._add(f"{name} sharp", "aggregation", AGGREGATION_DESCRIPTION, AGGREGATION_DEVICE_ID, 1)
            self.join(f"{name} sharp", 1, name, self.named[name].port_count)
        return self

    def _add(self, name: str, kind: Kind, description: str, device_id: int, port: int) -> Node:
        lid = len(self.named) + 1
        guid = 0x0002C90300000000 + (lid << 4)
        node = Node(guid, kind, description, 1, 0x2C9, device_id, lids={port: lid}, port_guids={port: guid})
        self.named[name] = self.topology.nodes[guid] = node
        return node


def _leaves(fabric: Fabric, nodes: int, rails: int, per_leaf: int) -> list[str]:
    """Each unit of nodes has one leaf for each rail."""
    leaves = [fabric.switch(f"leaf{number + 1:02}") for number in range(-(-nodes // per_leaf) * rails)]
    for node, rail in itertools.product(range(nodes), range(rails)):
        unit, place = divmod(node, per_leaf)
        fabric.adapter(f"r{unit + 1:02}n{place + 1:02} mlx5_{rail}", leaves[unit * rails + rail], place + 1)
    return leaves


def _mesh(fabric: Fabric, lower: list[str], upper: list[str], cables: int) -> None:
    for (low, one), (up, other), cable in itertools.product(enumerate(lower), enumerate(upper), range(cables)):
        fabric.join(one, FIRST_UPLINK + up * cables + cable, other, 1 + low * cables + cable)


def two_level(nodes: int = 8, rails: int = 4, per_leaf: int = 4, spines: int = 2, cables: int = 2) -> Fabric:
    fabric = Fabric()
    leaves = _leaves(fabric, nodes, rails, per_leaf)
    _mesh(fabric, leaves, [fabric.switch(f"spine{number + 1:02}") for number in range(spines)], cables)
    return fabric


def _pods(fabric: Fabric, leaves: list[str], size: int, cables: int) -> list[list[str]]:
    """Gives the spines of each pod, which are as many as its leaves."""
    pods = []
    for start in range(0, len(leaves), size):
        pods.append([fabric.switch(f"spine{start + number + 1:02}") for number in range(size)])
        _mesh(fabric, leaves[start : start + size], pods[-1], cables)
    return pods


def three_level(nodes: int, rails: int = 8, per_leaf: int = 32) -> Fabric:
    """Not oversubscribed. A pod is two units; the spines in one place of every pod share a plane of cores."""
    fabric = Fabric()
    pods = _pods(fabric, _leaves(fabric, nodes, rails, per_leaf), 2 * rails, per_leaf // (2 * rails))
    cores = next(count for count in (1, 2, 4, 8, 16, 32) if len(pods) * per_leaf <= count * SWITCH_PORTS)
    for plane, spines in enumerate(zip(*pods, strict=True)):
        names = [fabric.switch(f"core{plane * cores + number + 1:02}") for number in range(cores)]
        _mesh(fabric, list(spines), names, per_leaf // cores)
    return fabric


def dragonfly_plus(groups: int = 3, size: int = 2) -> Fabric:
    fabric = Fabric()
    pods = _pods(fabric, _leaves(fabric, groups * 4, size, 4), size, 2)
    for one, other in itertools.combinations(range(groups), 2):
        for near, far in zip(pods[one], pods[other], strict=True):
            fabric.join(near, FIRST_UPLINK + other, far, FIRST_UPLINK + one)
    return fabric

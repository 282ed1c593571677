"""Generated fabrics, for the benchmarks and the tests."""

import itertools

from ansible_collections.railwright.fabric.plugins.module_utils.topology.ibnetdiscover import (
    AGGREGATION_DESCRIPTION,
    AGGREGATION_DEVICE_ID,
)
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import Kind, Link, Node, Topology

QUANTUM2, CONNECTX7 = 0xD2F2, 0x1021
QUANTUM3, CONNECTX8, PLANES = 0xD2F4, 0x1023, (1, 2, 3, 4)
SWITCH_PORTS, FIRST_UPLINK = 64, 33


class Fabric:
    """A topology that is built and damaged by name."""

    def __init__(self) -> None:
        self.topology = Topology()
        self.named: dict[str, Node] = {}

    def switch(self, name: str, description: str | None = None, ports: int = SWITCH_PORTS) -> str:
        node = self.add(name, "switch", description or f"MF0;{name}:MQM9700/U1", QUANTUM2, 0)
        node.port_count = ports
        return name

    def adapter(self, description: str, switch: str, port: int, name: str | None = None) -> None:
        self.add(name or description, "hca", description, CONNECTX7, 1)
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
            self.add(f"{name} sharp", "aggregation", AGGREGATION_DESCRIPTION, AGGREGATION_DEVICE_ID, 1)
            self.join(f"{name} sharp", 1, name, self.named[name].port_count)
        return self

    def add(self, name: str, kind: Kind, description: str, device_id: int, port: int) -> Node:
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


def quantum_x800(design: Fabric, *, internal_links: bool = True) -> Fabric:
    """The same cabling in Q3400s and ConnectX-8s, as discovery shows it. The chips are named as leaf01/U1."""
    fabric = Fabric()
    names = {node.guid: name for name, node in design.named.items()}
    for guid, name in names.items():
        node = design.named[name]
        if node.is_switch:
            _add_q3400(fabric, name, 0xB8E9240300000000 + (guid << 8 & 0xFFFFFFFF), internal_links)
        else:
            adapter = fabric.add(name, "hca", node.description, CONNECTX8, 1)
            adapter.port_count, adapter.port_guids = len(PLANES), dict.fromkeys(PLANES, adapter.guid)
    for (end, link), plane in itertools.product(design.topology.cables(), PLANES):
        peer = names[link.peer]
        far = (f"{peer}/U{plane}", link.peer_port) if design.named[peer].is_switch else (peer, plane)
        fabric.join(f"{names[end.guid]}/U{plane}", end.port, *far, 1, link.speed if link.speed == "HDR" else "XDR")
    # What the design has lost was added too, so that the rest keeps its GUIDs.
    lost = {name for guid, name in names.items() if guid not in design.topology.nodes}
    fabric.topology.nodes = {n.guid: n for name, n in fabric.named.items() if name.partition("/")[0] not in lost}
    return fabric


def _add_q3400(fabric: Fabric, name: str, system_guid: int, internal_links: bool) -> None:
    for plane in PLANES:
        chip = fabric.add(f"{name}/U{plane}", "switch", f"MF0;{name}:Q3400_RA/U{plane}", QUANTUM3, 0)
        chip.port_count, chip.system_guid = 149, system_guid
    for plane in PLANES if internal_links else ():
        fabric.join(f"{name}/U{plane}", 146, f"{name}/U{plane % len(PLANES) + 1}", 147, 1, "HDR")

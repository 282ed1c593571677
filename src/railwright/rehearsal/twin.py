"""The copy of a fabric that the simulator can load."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import End, Link, Node, Topology
from ansible_collections.railwright.fabric.plugins.module_utils.topology.writer import node_id

# The speeds that ibsim 0.10 knows end at HDR. Faster fabrics are slowed as a whole, so a slow link stays one.
_SPEEDS = ("SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR")
_FASTEST = _SPEEDS.index("HDR")
_WIDTHS = (1, 2, 4, 8, 12)
_SPARE_GUIDS = 0x0200_0000_0000_0000


@dataclass(frozen=True)
class Twin:
    """The simulator gives an adapter's port the node's GUID plus the port's number, whatever the real one has."""

    topology: Topology
    # The simulator's name for the node that the subnet manager runs on.
    manager: str
    # From real GUIDs to the twin's.
    node_guids: dict[int, int]
    port_guids: dict[int, int]
    # The real port that each of the twin's port GUIDs stands for.
    ends: dict[int, End]


def make_twin(real: Topology) -> Twin:
    adapters = [node for node in real.nodes.values() if node.kind == "hca" and node.links]
    if not adapters or not real.of_kind("switch"):
        raise InputError("There is nothing to route: a rehearsal needs a switch with an adapter cabled to it.")
    guids = _node_guids(real)
    speeds = {link.speed for node in real.nodes.values() for link in node.links.values()}
    slowdown = max(_FASTEST, *(_SPEEDS.index(speed or "HDR") for speed in speeds)) - _FASTEST
    nodes = {guids[guid]: _copy(node, guids, slowdown) for guid, node in real.nodes.items()}
    ends = {
        twin_guid: End(guid, port)
        for guid, node in real.nodes.items()
        for port, twin_guid in nodes[guids[guid]].port_guids.items()
    }
    ports = {real.nodes[end.guid].port_guids.get(end.port, end.guid): guid for guid, end in ends.items()}
    chips = {chip: guids[guid] for guid, node in real.nodes.items() for chip in node.chips}
    return Twin(Topology(nodes), node_id(nodes[guids[_manager(real)]]), guids | chips, ports, ends)


def _node_guids(real: Topology) -> dict[int, int]:
    """Nodes keep their GUIDs, which engines sort by, unless two ports would then share one."""
    guids = {switch.guid: switch.guid for switch in real.of_kind("switch")}
    used = set(guids)
    for number, guid in enumerate(sorted(real.nodes.keys() - used)):
        ports = range(guid + 1, guid + real.nodes[guid].port_count + 1)
        fits = used.isdisjoint(ports) and ports[-1] < 2**64
        guids[guid] = guid if fits else _SPARE_GUIDS + (number << 9)
        used.update(ports)
    return guids


def _copy(node: Node, guids: dict[int, int], slowdown: int) -> Node:
    guid = guids[node.guid]
    links = {
        port: Link(
            guids[link.peer],
            link.peer_port,
            link.width if link.width in _WIDTHS else 4,
            _SPEEDS[max(0, _SPEEDS.index(link.speed) - slowdown)] if link.speed else "HDR",
        )
        for port, link in node.links.items()
    }
    port_guids = {0: guid} if node.is_switch else {port: guid + port for port in links}
    # The simulator reads options out of descriptions, and no engine looks at them.
    return replace(node, guid=guid, description=node.kind, links=links, port_guids=port_guids)


def _manager(real: Topology) -> int:
    """A switch or adapter in the part of the fabric that has most adapters: where discovery began, if that is in it."""
    part = max(_parts(real), key=lambda guids: sum(real.nodes[guid].kind == "hca" for guid in guids))
    # A client of the simulator always sits on port 1.
    fit = sorted(guid for guid in part if real.nodes[guid].kind == "hca" and 1 in real.nodes[guid].links)
    if real.origin is not None and real.origin in fit:
        return real.origin
    return fit[0] if fit else min(part, key=lambda guid: (not real.nodes[guid].is_switch, guid))


def _parts(real: Topology) -> Iterator[list[int]]:
    seen: set[int] = set()
    for first in real.of_kind("switch"):
        if first.guid not in seen:
            seen.add(first.guid)
            part = [first.guid]
            for guid in part:
                if real.nodes[guid].is_switch:
                    found = {link.peer for link in real.nodes[guid].links.values()} - seen
                    seen |= found
                    part += found
            yield part

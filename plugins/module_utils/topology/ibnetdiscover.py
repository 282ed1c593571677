"""Reads what ibnetdiscover prints, even if a terminal, a pager or an email has reformatted it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from ..core.errors import InputError
from .model import LANE_GBPS, Kind, Link, Node, Topology
from .planes import undiscovered_planes

AGGREGATION_DEVICE_ID = 0xCF09
AGGREGATION_DESCRIPTION = "Mellanox Technologies Aggregation Node"
MAX_PORTS = 255

_HEX = "[0-9a-fA-F]{1,16}"
_PORT_SUFFIX = rf"(?:\[ext [0-9]+\])?\s*(?:\(({_HEX})\))?\s*"
HEADER = re.compile(r'(Switch|Ca|Hca|Rt)\s*([0-9]{1,3})\s+"([^"]+)"\s*(?:#\s*(.*))?')
PORT = re.compile(rf'\[([0-9]{{1,3}})\]{_PORT_SUFFIX}"([^"]+)"\[([0-9]{{1,3}})\]{_PORT_SUFFIX}(?:#\s*(.*))?')
_ATTRIBUTE = re.compile(rf"(vendid|devid|sysimgguid|switchguid|caguid|rtguid)=0x({_HEX})")
_GUID_ID = re.compile(r"([SHR])-([0-9a-fA-F]{16})")
_ORIGIN = re.compile(rf"#\s*Initiated from node ({_HEX})")
_LID = re.compile(r"\blid ([0-9]{1,5})")
_RATE = re.compile(r"\b([0-9]{1,2})x(FDR10|[A-Z]DR)\b")
_WHOLE_LINE = re.compile(r'(?:x(?:[A-Z]DR(?:10)?|\?\?\?)(?: [^"]*)?|lmc [0-9]+)$|^(?:Ca|Hca|Rt)[\s0-9].*#\s*".*"$')
_FAILED_QUERY = re.compile(r"bad status|timed out|(?:recv|send|discover|query)\w* .*fail|iberror|ibpanic", re.I)
# Mellanox's extra port attribute. Other makers' devices refuse it, and the topology is whole without it.
_OPTIONAL_QUERY = "Attr 0xff90"
_KINDS: dict[str, Kind] = {"S": "switch", "H": "hca", "R": "router"}
_KINDS.update({"Switch": "switch", "Ca": "hca", "Hca": "hca", "Rt": "router"})


class _PortLine(NamedTuple):
    node: Node
    port: int
    peer_id: str
    peer_port: int
    comment: str


@dataclass
class _Records:
    by_id: dict[str, Node] = field(default_factory=dict)
    ports: list[_PortLine] = field(default_factory=list)
    origin: Optional[int] = None
    unreadable: int = 0
    other_lines: list[str] = field(default_factory=list)


def parse_topology(lines: Iterable[str]) -> Topology:
    """Raises InputError when the text holds no fabric. What is missing from one is listed in `gaps`."""
    records = _read_records(lines)
    if not records.by_id:
        raise InputError("This holds no ibnetdiscover records. Save the output of `ibnetdiscover`, with no options.")
    topology = Topology({node.guid: node for node in records.by_id.values()}, records.origin)
    described = len(topology.nodes)
    unplaced = sum(not _connect(line, records, topology) for line in records.ports)
    one_sided = complete_links(topology)

    topology.gaps += failed_queries(records.other_lines)
    if len(topology.nodes) > described:
        topology.gaps.append(f"{len(topology.nodes) - described} cabled node(s) have no record: the text is cut off")
    elif one_sided:
        topology.gaps.append(f"{one_sided} cable(s) are listed at one end only")
    if records.unreadable + unplaced:
        topology.gaps.append(f"{records.unreadable + unplaced} line(s) could not be read")
    if not records.ports:
        topology.gaps.append("no cable is listed")
    topology.gaps += undiscovered_planes(topology)
    return topology


def failed_queries(messages: Iterable[str]) -> list[str]:
    """ibnetdiscover exits 0 when part of the fabric does not answer, and says so only in such messages."""
    failures = [line.strip() for line in messages if _FAILED_QUERY.search(line[:300]) and _OPTIONAL_QUERY not in line]
    return [f"{len(failures)} discovery query(s) failed, the first with: {failures[0][:200]}"] if failures else []


def _unwrapped(lines: Iterable[str]) -> Iterator[str]:
    """Joins the pieces of a line that a narrow terminal broke."""
    held = ""
    for raw in lines:
        line = raw.strip()
        if not held and line.endswith("DR"):  # Most lines.
            yield line
            continue
        if held and line and len(held) < 400 and not _starts_new_line(line):
            line = held + raw.rstrip("\r\n")
        elif held:
            yield held.strip()
        else:
            line = raw.lstrip().rstrip("\r\n")
        broken = line.startswith(("[", "Switch", "Ca", "Rt")) and "#" in line and not _is_whole(line.rstrip())
        held = line if broken else ""
        if not broken:
            yield line.strip()
    if held:
        yield held.strip()


def _is_whole(line: str) -> bool:
    return line.endswith("DR") or len(line) > 400 or bool(_WHOLE_LINE.search(line))


def _starts_new_line(line: str) -> bool:
    return bool(PORT.match(line) or HEADER.match(line) or _ATTRIBUTE.match(line) or _FAILED_QUERY.search(line[:300]))


def _read_records(lines: Iterable[str]) -> _Records:
    records = _Records()
    attributes: dict[str, int] = {}
    node: Optional[Node] = None
    for line in _unwrapped(lines):
        if not line:
            continue
        if port := PORT.match(line):
            _add_port(records, node, port)
        elif attribute := _ATTRIBUTE.match(line):
            attributes[attribute[1]] = int(attribute[2], 16)
            node = None
        elif header := HEADER.match(line):
            node = _add_node(records, header, attributes)
            attributes = {}
        elif origin := _ORIGIN.match(line):
            records.origin = int(origin[1], 16)
        elif re.match(r'\[[0-9]{1,3}\][\s("]', line):
            records.unreadable += 1
        else:
            records.other_lines.append(line)
    return records


def _add_node(records: _Records, header: re.Match[str], attributes: dict[str, int]) -> Node:
    word, port_count, node_id, comment = header.groups("")
    if node_id in records.by_id:
        raise InputError(f"{node_id!r} has two records, so this is more than one dump. Keep one in each file.")
    named = _GUID_ID.fullmatch(node_id)
    stated = attributes.get("switchguid") or attributes.get("caguid") or attributes.get("rtguid")
    guid = int(named[2], 16) if named else stated
    if not guid:
        raise InputError(f"The record of {node_id!r} has no GUID. Save the output of `ibnetdiscover` unchanged.")
    node = new_node(guid, _KINDS[word], _quoted(comment) if comment else node_id, attributes.get("devid", 0))
    node.port_count = min(int(port_count), MAX_PORTS)
    node.vendor_id, node.system_guid = attributes.get("vendid", 0), attributes.get("sysimgguid", 0)
    if node.is_switch:
        lid = _LID.search(comment.rpartition('"')[2])
        node.lids[0], node.port_guids[0] = int(lid[1]) if lid else 0, guid
    records.by_id[node_id] = node
    return node


def new_node(guid: int, kind: Kind, description: str, device_id: int = 0) -> Node:
    in_switch = kind == "hca" and (device_id == AGGREGATION_DEVICE_ID or description == AGGREGATION_DESCRIPTION)
    return Node(guid, "aggregation" if in_switch else kind, description, device_id=device_id)


def _add_port(records: _Records, node: Optional[Node], line: re.Match[str]) -> None:
    number, port_guid, peer_id, peer_port, _, comment = line.groups("")
    port = int(number)
    if node is None or not (0 < port <= node.port_count and 0 < int(peer_port) <= MAX_PORTS):
        records.unreadable += 1
        return
    if not node.is_switch:
        lid = _LID.match(comment)
        node.lids[port] = int(lid[1]) if lid else 0
        node.port_guids[port] = int(port_guid, 16) if port_guid else node.guid + port
    records.ports.append(_PortLine(node, port, peer_id, int(peer_port), comment))


def _quoted(comment: str) -> str:
    """A description may itself hold quotes, so it runs from the first to the last."""
    first, last = comment.find('"'), comment.rfind('"')
    return comment[first + 1 : last] if last > first else ""


def _connect(line: _PortLine, records: _Records, topology: Topology) -> bool:
    peer = records.by_id.get(line.peer_id)
    if peer is None:
        named = _GUID_ID.fullmatch(line.peer_id)
        if not named:
            return False
        peer = new_node(int(named[2], 16), _KINDS[named[1]], _quoted(line.comment))
        peer = topology.nodes.setdefault(peer.guid, peer)
    if topology.nodes[line.node.guid] is not line.node:  # Two records with one GUID.
        return False
    rate = _RATE.search(line.comment.rpartition('"')[2])
    if rate and rate[2] in LANE_GBPS:
        line.node.links[line.port] = Link(peer.guid, line.peer_port, int(rate[1]), rate[2])
    else:
        line.node.links[line.port] = Link(peer.guid, line.peer_port)
    return True


def complete_links(topology: Topology) -> int:
    """Makes the two ends of every cable agree, and counts the cables that are listed at one end only."""
    one_sided = 0
    for node in topology.nodes.values():
        for port, link in list(node.links.items()):
            peer = topology.nodes[link.peer]
            back = peer.links.get(link.peer_port)
            if back is not None and (back.peer, back.peer_port) != (node.guid, port):
                del node.links[port]
                one_sided += 1
            elif back is None or (back[2:] != link[2:] and _slower(link, back)):
                peer.links[link.peer_port] = Link(node.guid, port, link.width, link.speed)
                peer.port_count = max(peer.port_count, link.peer_port)
                one_sided += back is None
    return one_sided


def _slower(link: Link, other: Link) -> bool:
    return link.gbps is not None and (other.gbps is None or link.gbps <= other.gbps)

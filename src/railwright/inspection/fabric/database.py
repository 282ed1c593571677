"""ibdiagnet2.db_csv. It holds every port's M_Key, so only the columns that are named here are kept."""

from __future__ import annotations

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.topology.counters import DISCARDS, PHYSICAL_ERRORS
from ansible_collections.railwright.fabric.plugins.module_utils.topology.ibnetdiscover import new_node
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import End, Kind, Node, Topology
from ansible_collections.railwright.fabric.plugins.module_utils.topology.planes import undiscovered_planes

from .cables import Cable, Plug, assemble

MARK = re.compile(r"START_(?:NODES|PORTS|LINKS|PM_INFO|PM_DELTA)\s*$")
_START = re.compile(r"START_[A-Z][A-Z0-9_]+")
_COUNTERS = {f"{name}{suffix}".lower(): name for name in (*PHYSICAL_ERRORS, DISCARDS) for suffix in ("", "Ext")}
_COLUMNS = {
    "NODES": {"nodedesc", "numports", "nodetype", "systemimageguid", "nodeguid", "deviceid", "vendorid"},
    "PORTS": {"nodeguid", "portnum", "lid", "portstate", "linkwidthactv", "linkspeedactv"},
    "LINKS": {"nodeguid1", "portnum1", "nodeguid2", "portnum2"},
    "PM_INFO": {"nodeguid", "portnumber", *_COUNTERS},
    "PM_DELTA": {"nodeguid", "portnumber", *_COUNTERS},
}
_KINDS: dict[int | None, Kind] = {1: "hca", 2: "switch", 3: "router"}
# As in PortInfo, and in the enums of ibutils2's ibdm, which gives each later family of speeds a byte of its own.
_WIDTHS: dict[int | None, int] = {1: 1, 2: 4, 4: 8, 8: 12, 16: 2}
_SPEEDS: dict[int | None, str] = {1: "SDR", 2: "DDR", 4: "QDR", 1 << 16: "FDR10", 1 << 24: "XDR"}
_SPEEDS |= {1 << 8: "FDR", 2 << 8: "EDR", 4 << 8: "HDR", 8 << 8: "NDR"}
_WAITING = (2, 3)

Row = dict[str, str]


@dataclass(frozen=True)
class Database:
    topology: Topology
    # Cabled ports that no subnet manager has made active.
    waiting: list[End]
    counters: dict[End, dict[str, int]]
    # How far they rose while ibdiagnet ran.
    rises: dict[End, dict[str, int]]
    # The rows of each block in which ibdiagnet lists its own warnings or errors.
    complaints: Counter[str]


class _Blocks:
    def __init__(self, lines: Iterable[str]) -> None:
        self.rows: dict[str, list[Row]] = defaultdict(list)
        self.complaints: Counter[str] = Counter()
        self.unreadable = 0
        self.unfinished = ""
        self._header: list[str] = []
        for line in map(str.strip, lines):
            if _START.fullmatch(line):
                self.unreadable += bool(self.unfinished)
                self.unfinished, self._header = line.removeprefix("START_")[:80], []
            elif line.startswith("END_"):
                self.unfinished = ""
            elif line and self.unfinished:
                self._read(self.unfinished, line)

    def _read(self, block: str, line: str) -> None:
        if not self._header:
            self._header = [name.strip().lower() for name in line.split(",")]
        elif block.startswith(("WARNINGS_", "ERRORS_")):
            self.complaints[block] += 1
        elif block in _COLUMNS:
            cells = next(csv.reader([line[:100_000]]))
            # In a row of another length, a key could stand where a kept column should.
            if len(cells) == len(self._header):
                pairs = zip(self._header, cells, strict=True)
                self.rows[block].append({name: cell.strip() for name, cell in pairs if name in _COLUMNS[block]})
            else:
                self.unreadable += 1


def read_database(lines: Iterable[str]) -> Database:
    blocks = _Blocks(lines)
    described = [_node(row) for row in blocks.rows["NODES"]]
    nodes = {node.guid: node for node in described if node}
    if not nodes:
        raise InputError("It has no NODES block that can be read. Give all of ibdiagnet2.db_csv.")
    ports = {_end(row, "nodeguid", "portnum"): row for row in blocks.rows["PORTS"]}
    cables, unreadable = [], blocks.unreadable + described.count(None)
    for row in blocks.rows["LINKS"]:
        ends = _end(row, "nodeguid1", "portnum1"), _end(row, "nodeguid2", "portnum2")
        if not all(end.guid in nodes and 0 < end.port < 256 for end in ends):
            unreadable += 1
            continue
        for near, far in (ends, ends[::-1]):
            port = ports.get(near, {})
            lid = _number(ports.get(End(near.guid, 0), port), "lid") or 0
            rate = _WIDTHS.get(_number(port, "linkwidthactv")), _SPEEDS.get(_number(port, "linkspeedactv"))
            cables.append(
                Cable(Plug(nodes[near.guid], near.port, lid & 0xFFFF), Plug(nodes[far.guid], far.port), *rate)
            )
    topology = assemble(cables, unreadable)
    topology.gaps += [f"it is cut off in the block {blocks.unfinished}"] if blocks.unfinished else []
    topology.gaps += [f"{left} node(s) have no link"] if (left := len(nodes) - len(topology.nodes)) else []
    topology.gaps += undiscovered_planes(topology)
    cabled = {End(node.guid, port) for node in topology.nodes.values() for port in node.links}
    waiting = [end for end, row in ports.items() if end in cabled and _number(row, "portstate") in _WAITING]
    counters, rises = (_counters(blocks.rows[block], cabled) for block in ("PM_INFO", "PM_DELTA"))
    return Database(topology, waiting, counters, rises, blocks.complaints)


def _node(row: Row) -> Node | None:
    guid, kind = _number(row, "nodeguid"), _KINDS.get(_number(row, "nodetype"))
    if not (guid and kind):
        return None
    node = new_node(guid, kind, row.get("nodedesc", "")[:64], _number(row, "deviceid") or 0)
    node.port_count = min(_number(row, "numports") or 1, 255)
    node.system_guid, node.vendor_id = _number(row, "systemimageguid") or 0, _number(row, "vendorid") or 0
    return node


def _counters(rows: list[Row], cabled: set[End]) -> dict[End, dict[str, int]]:
    """An extended counter comes after its short one, and replaces it."""
    return {
        end: {name: value for column, name in _COUNTERS.items() if (value := _number(row, column)) is not None}
        for row in rows
        if (end := _end(row, "nodeguid", "portnumber")) in cabled
    }


def _end(row: Row, guid: str, port: str) -> End:
    return End(_number(row, guid) or 0, _number(row, port) or 0)


def _number(row: Row, column: str) -> int | None:
    cell = row.get(column, "")
    if re.fullmatch(r"0x[0-9a-fA-F]{1,16}", cell):
        return int(cell, 16)
    return int(cell) if re.fullmatch(r"[0-9]{1,20}", cell) else None

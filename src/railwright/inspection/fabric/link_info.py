"""The output of iblinkinfo, with or without --line."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.topology.ibnetdiscover import failed_queries, new_node
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import Kind, Node, Topology
from railwright.inspection.reading import squeezed

from .cables import Cable, Plug, assemble, filtered_switches

MARK = re.compile(r"Switch:? 0x[0-9a-f]{16} |CA: \S.*:\s*$|(?:0x[0-9a-f]{16} .{0,80}?|\d+ +)\d+\[[ \d]*\] ==\(")
_HEADING = re.compile(r"(?:Switch:? 0x(?P<guid>[0-9a-f]{16})|CA:|Router:) ?(?P<name>.*):")
_ROW = re.compile(
    r'(?:0x(?P<guid>[0-9a-f]{16}) (?:" ?(?P<name>.*?)" )?)?(?P<lid>\d{1,5}) (?P<port>\d{1,3})\[[ \d]*\] '
    r"==\( ?(?:(?P<width>\d\d?)X (?P<speed>.*?) )?(?P<state>\w+)/ ?(?P<physical>\w+)\).*?==> "
    r'(?:(?:0x[0-9a-f]{16} )?(?P<far_lid>\d{1,5}) (?P<far_port>\d{1,3})\[[ \d]*\] "(?P<far_name>.*)" \((?P<could>.*)\)'
    r'|\[ \] "" \( ?\)|"Port not available")'
)
# By the signalling rate of a lane.
_SPEEDS = {
    "2.5 Gbps": "SDR",
    "5.0 Gbps": "DDR",
    "10.0 Gbps": "QDR",
    "10.0 Gbps (FDR10)": "FDR10",
    "14.0625 Gbps": "FDR",
    "25.78125 Gbps": "EDR",
    "53.125 Gbps": "HDR",
    "106.25 Gbps": "NDR",
    "212.5 Gbps": "XDR",
}


class Row(NamedTuple):
    near: Plug
    state: str
    physical: str
    width: int | None
    speed: str | None
    # The LID, port and description at the far end.
    far: tuple[int, int, str] | None
    # What both ends support, where that is more than the link has.
    could_be: str


@dataclass(frozen=True)
class LinkInfo:
    rows: list[Row]
    topology: Topology


def read_link_info(lines: Iterable[str]) -> LinkInfo:
    nodes, rows, others, unreadable = _Nodes(), [], [], 0
    heading: re.Match[str] | None = None
    for line in squeezed(lines):
        if row := _ROW.fullmatch(line[:500]):
            rows.append(_row(row, nodes.owner(row, heading)))
        elif "==(" in line or re.fullmatch(r"(?:0x[0-9a-f]* ?)?[\d ]*(?:\[[ \d]*\]? ?=*)?", line or "-"):
            unreadable += 1
        else:
            heading = _HEADING.fullmatch(line) or heading
            others.append(line)
    if not rows:
        raise InputError("It lists no port. Save the output of `iblinkinfo`.")
    listed = {(row.near.lid, row.near.port, row.near.node.description): row for row in rows}
    by_lid = {(row.near.lid, row.near.port): row for row in rows if not row.near.node.description}
    cables = []
    for each in rows:
        if each.far:
            peer = listed.get(each.far) or by_lid.get(each.far[:2])
            far = peer.near if peer else Plug(nodes.unlisted(*each.far), each.far[1], each.far[0])
            cables.append(Cable(each.near, far, each.width, each.speed))
    topology = assemble(cables, unreadable)
    topology.gaps += failed_queries(others) or filtered_switches(row.near for row in rows)
    return LinkInfo(rows, topology)


def _row(row: re.Match[str], node: Node) -> Row:
    far = (int(row["far_lid"]), int(row["far_port"]), row["far_name"].strip()) if row["far_lid"] else None
    width = int(row["width"]) if row["width"] else None
    near = Plug(node, int(row["port"]), int(row["lid"]))
    return Row(near, row["state"], row["physical"], width, _SPEEDS.get(row["speed"]), far, (row["could"] or "").strip())


class _Nodes:
    """An excerpt names some nodes by their LID alone. They get small numbers for GUIDs, which are never shown."""

    def __init__(self) -> None:
        self._by_guid: dict[int, Node] = {}
        self._switches: dict[tuple[int, str], Node] = {}
        self._by_lid: dict[tuple[int, str], Node] = {}

    def owner(self, row: re.Match[str], heading: re.Match[str] | None) -> Node:
        """Only an adapter's rows have a GUID, unless --line puts one on every row."""
        if row["name"] is not None:
            node = self._listed(row["guid"], "hca", row["name"].strip())
            # Each port of an adapter has a GUID of its own.
            if _is_switch(int(row["port"]), node.description):
                node.kind = "switch"
            return node
        if row["guid"]:
            return self._listed(row["guid"], "hca", heading["name"] if heading and not heading["guid"] else "")
        if heading and heading["guid"]:
            node = self._listed(heading["guid"], "switch", heading["name"])
            if node.lids.setdefault(0, int(row["lid"])) == int(row["lid"]):
                self._switches[node.lids[0], node.description] = node
                return node
        return self._by_its_lid(int(row["lid"]), "switch", "")

    def unlisted(self, lid: int, port: int, description: str) -> Node:
        kind: Kind = "switch" if _is_switch(port, description) else "hca"
        return self._switches.get((lid, description)) or self._by_its_lid(lid, kind, description)

    def _listed(self, guid: str, kind: Kind, description: str) -> Node:
        return self._by_guid.setdefault(int(guid, 16), new_node(int(guid, 16), kind, description))

    def _by_its_lid(self, lid: int, kind: Kind, description: str) -> Node:
        node = self._by_lid.setdefault((lid, description), new_node(len(self._by_lid) + 1, kind, description))
        if node.name.startswith("0x"):
            node.name = f"LID {lid}"
        return node


def _is_switch(port: int, description: str) -> bool:
    return port > 2 or description.startswith("MF0;")

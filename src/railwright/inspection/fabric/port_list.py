"""The output of `ibnetdiscover -p`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.topology.ibnetdiscover import failed_queries, new_node
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import Kind, Topology
from railwright.inspection.reading import squeezed

from .cables import Cable, Plug, assemble, filtered_switches

MARK = re.compile(r"(?:CA|SW|RT) +\d+ +\d+ 0x[0-9a-f]{16} ")
_END = r"(CA|SW|RT) (\d{1,5}) (\d{1,3}) 0x([0-9a-f]{16})"
_CABLED = re.compile(rf"{_END} (\d{{1,2}}x|\S+) (\S+) - {_END} \( '(.*?)' - '(.*)' \)")
_UNCABLED = re.compile(rf"{_END} \S+ \S+ '.*'")
_KINDS: dict[str, Kind] = {"CA": "hca", "SW": "switch", "RT": "router"}


def read_port_list(lines: Iterable[str]) -> Topology:
    cables, others, unreadable, uncabled = [], [], 0, []
    for line in squeezed(lines):
        if found := _CABLED.fullmatch(line[:400]):
            fields = found.groups()
            width = int(fields[4][:-1]) if re.fullmatch(r"\d\d?x", fields[4]) else None
            cables.append(Cable(_plug(fields[:4], fields[10]), _plug(fields[6:10], fields[11]), width, fields[5]))
        elif found := _UNCABLED.fullmatch(line[:400]):
            uncabled.append(_plug(found.groups(), ""))
        elif re.match(r"(?:CA|SW|RT) \d", line):
            unreadable += 1
        else:
            others.append(line)
    if not (cables or uncabled):
        raise InputError("It lists no port. Save the output of `ibnetdiscover -p`.")
    topology = assemble(cables, unreadable)
    topology.gaps += failed_queries(others) or filtered_switches([*(cable.near for cable in cables), *uncabled])
    return topology


def _plug(end: Sequence[str], description: str) -> Plug:
    kind, lid, port, guid = end
    return Plug(new_node(int(guid, 16), _KINDS[kind], description), int(port), int(lid))

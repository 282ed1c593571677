"""The forwarding tables that OpenSM left in the twin's switches."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import End

from .errors import RehearsalError
from .simulator import Simulator
from .twin import Twin

NO_ROUTE = 255
# Without --all it takes a port above 127, as on a Quantum-3, for an invalid one and leaves those routes out.
DUMP_COMMAND = ("dump_fts", "--all", "--no_dests", "--timeout", "10000")

_SWITCH = re.compile(rb"Unicast lids .* guid 0x([0-9a-f]{16})")
_LID = re.compile(r"0x([0-9a-f]{16}) 0x([0-9a-f]{4})")
_ENTRY = re.compile(rb"0x([0-9a-f]{4}) ([01][0-9]{2}|2[0-4][0-9]|25[0-5])\b")


@dataclass(frozen=True)
class Tables:
    # For each switch, the port that each LID leaves by.
    ports: dict[int, bytes]
    # The first LID of each real port that OpenSM reached.
    lids: dict[End, int]


def read_tables(simulator: Simulator, twin: Twin) -> Tables:
    assigned = _LID.findall((simulator.folder / "guid2lid").read_text())
    lids = {twin.ends[int(guid, 16)]: int(lid, 16) for guid, lid in assigned if int(guid, 16) in twin.ends}
    with simulator.run(*DUMP_COMMAND).open("rb") as dump:
        ports = parse_tables(dump, max(lids.values(), default=0))
    routed = {end.guid for end in lids if end.port == 0}
    if not routed or routed - ports.keys():
        raise RehearsalError("dump_fts did not give the table of every simulated switch.")
    return Tables(ports, lids)


def parse_tables(lines: Iterable[bytes], last_lid: int) -> dict[int, bytes]:
    tables: dict[int, bytearray] = {}
    table = bytearray([NO_ROUTE]) * (last_lid + 1)
    # A large fabric has millions of lines but few different ones, so each is parsed only once.
    entries: dict[bytes, tuple[int, int]] = {}
    for line in lines:
        if entry := entries.get(line):
            table[entry[0]] = entry[1]
        elif (row := _ENTRY.match(line)) and (lid := int(row[1], 16)) <= last_lid:
            table[lid] = int(row[2])
            entries[line] = lid, table[lid]
        elif switch := _SWITCH.match(line):
            table = tables[int(switch[1], 16)] = bytearray([NO_ROUTE]) * (last_lid + 1)
    return {guid: bytes(table) for guid, table in tables.items()}

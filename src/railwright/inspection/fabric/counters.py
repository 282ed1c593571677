"""Port counters as ibqueryerrors and perfquery print them, and what one or two readings can show."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.module_utils.topology.checks import CONGESTION, PORT_ERRORS
from ansible_collections.railwright.fabric.plugins.module_utils.topology.counters import (
    DISCARDS,
    MOST_DISCARDS,
    PHYSICAL_ERRORS,
)
from ansible_collections.railwright.fabric.plugins.module_utils.topology.ibnetdiscover import failed_queries, new_node
from ansible_collections.railwright.fabric.plugins.module_utils.topology.port_errors import listed, risen
from railwright.inspection.reading import squeezed

QUERY_MARK = re.compile(r'Errors for (?:0x[0-9a-f]+ )?"|GUID 0x[0-9a-f]+ port (?:\d+|ALL): \[|## Summary: \d+ nodes')
PERFQUERY_MARK = re.compile(r"# Port (?:extended )?counters: |(?:SymbolErrorCounter|LinkDownedCounter):\.+\d")
_NODE = re.compile(r'(Errors|Data Counters) for (?:0x([0-9a-f]{1,16}) )?"(.*)"')
_PORT = re.compile(r"GUID 0x([0-9a-f]{1,16}) port (\d{1,3}|ALL):(.*)")
_VALUE = re.compile(r"\[(\w+) == (\d{1,20})(?: \([^)]*\))?\]")
_REST_OF_ROW = re.compile(r"\[\w+(?: ==|$)|== |\d+(?:\]| \(|$)|\(\d")
_SUMMARY = re.compile(r"## (\d{1,9}) ports checked, (\d{1,9}) ports have errors")
_HEADING = re.compile(r"# Port (?:extended )?counters: (.{1,100}?) port (\d{1,3})\b")
_FIELD = re.compile(r"(\w+):\.*(\d{1,20})")
_VALUES = re.compile(rf"(?: ?{_VALUE.pattern})*")
# Packets that arrived damaged from further away. They show a bad link, but not which.
_REMOTE_ERRORS = "PortRcvRemotePhysicalErrors"
_CLEAR = "clear the port's counters, and watch them: perfquery -R LID PORT"
_STOPPED = "A counter is at the value where it stops, so it cannot show whether it still rises."
_AGAIN = "Read the counters twice, some minutes apart and under load, and give both: (COMMAND; sleep 300; COMMAND)"


class Place(NamedTuple):
    node: str | None
    port: str
    # Two nodes may have one name.
    guid: int = 0

    @property
    def subject(self) -> str:
        return " ".join(filter(None, (self.node, self.port)))


Counts = dict[str, int]


@dataclass
class Readings:
    # Each port's counters, as often as the file has them.
    ports: dict[Place, list[Counts]] = field(default_factory=dict)
    # Why a port that is not listed may have errors all the same.
    gaps: list[str] = field(default_factory=list)


def read_query_errors(lines: Iterable[str]) -> Readings:
    readings, names, node, runs, others = Readings(), dict[int, str](), None, 0, []
    rows, ended = 0, False
    for line in _unwrapped(squeezed(lines)):
        if heading := _NODE.fullmatch(line):
            node, ended = heading, False
        elif row := _PORT.match(line):
            guid, counts = int(row[1], 16), {name: int(value) for name, value in _VALUE.findall(row[3])}
            if not (counts and _VALUES.fullmatch(row[3])):
                readings.gaps.append(f"the row of port {row[2]} of {guid:#018x} cannot be read to its end")
            if node and (node[2] is None or int(node[2], 16) == guid):
                names[guid] = new_node(guid, "switch" if node[2] else "hca", node[3]).name
            earlier = readings.ports.setdefault(Place(names.get(guid, f"{guid:#018x}"), f"port {row[2]}", guid), [])
            # A port that an earlier run did not list had counted nothing.
            earlier += [{}] * (runs - len(earlier)) + [counts]
            rows, ended = rows + (row[2] != "ALL"), False
        elif summary := _SUMMARY.match(line):
            if int(summary[2]) > rows or not int(summary[1]):
                readings.gaps.append(f"it lists {rows} of {summary[2]} ports with errors, among {summary[1]} checked")
            runs, rows, ended = runs + 1, 0, True
        else:
            others.append(line)
    if not (readings.ports or runs or node):
        raise InputError("It has no counter and no summary. Save the output of `ibqueryerrors`.")
    readings.gaps += [] if ended else ["it ends before the summary"]
    readings.gaps += ["it has data counters, not errors"] if node and node[1] != "Errors" else []
    readings.gaps += _left_out(others)
    detailed = {place.guid for place in readings.ports if place.port != "port ALL"}
    readings.ports = {
        at: seen for at, seen in readings.ports.items() if at.port != "port ALL" or at.guid not in detailed
    }
    return readings


def _unwrapped(lines: Iterable[str]) -> Iterator[str]:
    """A port's row is long, and mail breaks it at a space."""
    held = ""
    for line in lines:
        if len(held) < 4000 and _PORT.match(held) and _REST_OF_ROW.match(line):
            held += f" {line}"
        else:
            yield held
            held = line
    yield held


def _left_out(lines: list[str]) -> list[str]:
    suppressed = [name for line in lines if line.startswith("## Suppressed:") for name in line.split()]
    failed = [line.strip("# ") for line in lines if re.fullmatch(r"## \d+ PMA query failures", line)]
    return (failed or failed_queries(lines)) + [
        f"{name} was suppressed" for name in PHYSICAL_ERRORS if name in suppressed
    ]


def read_perfquery(lines: Iterable[str]) -> Readings:
    readings, counts = Readings(), Counts()
    named: Place | None = None
    for line in squeezed(lines):
        if heading := _HEADING.match(line):
            named, counts = Place(None, f"{heading[1]} port {heading[2]}"), {}
        elif value := _FIELD.fullmatch(line):
            if not counts or value[1] in counts:
                counts = {}
                # With no heading, nothing shows that two readings are of one port.
                place = named or Place(None, f"reading {len(readings.ports) + 1}" if readings.ports else "the port")
                readings.ports.setdefault(place, []).append(counts)
            counts[value[1]] = int(value[2])
    if not readings.ports:
        raise InputError("It has no counter. Save the output of `perfquery`.")
    for place, seen in readings.ports.items():
        # Older ports have only data counters among their extended ones.
        seen[:] = [counts for counts in seen if counts.keys() & PHYSICAL_ERRORS] or seen
        if missing := [name for name in PHYSICAL_ERRORS if name not in seen[-1]]:
            readings.gaps.append(f"{place.subject} lacks {', '.join(missing)}")
        # A counter that the first reading does not show was not at zero.
        seen[0] = {**seen[-1], **seen[0]}
    return readings


def judge_counters(readings: Readings, allowed: int) -> list[Finding]:
    findings = [finding for place, seen in readings.ports.items() for finding in judge_port(place, seen, allowed)]
    fix = "Save all of the output, with every error counter."
    findings += [PORT_ERRORS("unknown", f"The counters are incomplete: {gap}.", fix=fix) for gap in readings.gaps]
    if all(finding.status == "advice" for finding in findings):
        findings.append(PORT_ERRORS("ok", "No port that was read has many or rising physical errors."))
    return findings


def judge_port(place: Place, seen: list[Counts], allowed: int) -> list[Finding]:
    return [replace(finding, subject=place.subject, host=place.node) for finding in _judge_counts(seen, allowed)]


def _judge_counts(seen: list[Counts], allowed: int) -> Iterator[Finding]:
    """A count alone may be years old, so it takes two readings to clear a port that has many."""
    errors = _physical(seen[-1])
    rising = risen(errors, seen[0]) if len(seen) > 1 else {}
    if rising:
        yield PORT_ERRORS("fault", "Errors are rising now.", actual=listed(rising, "+"))
    elif any(value == PHYSICAL_ERRORS[name] > 0xF for name, value in errors.items()):
        message = "A port has counted so many errors that a counter has stopped at its maximum."
        fix = f"{PORT_ERRORS.fix} Then {_CLEAR}"
        yield PORT_ERRORS("fault", message, actual=listed(errors), fix=fix)
    elif any(value == PHYSICAL_ERRORS[name] for name, value in errors.items()) and len(seen) > 1:
        yield PORT_ERRORS("unknown", _STOPPED, actual=listed(errors), fix=f"To tell, {_CLEAR}")
    elif len(seen) == 1 and any(value > allowed for value in errors.values()):
        message = "A port has counted errors, and one reading does not show whether they still rise."
        yield PORT_ERRORS("unknown", message, actual=listed(errors), fix=_AGAIN)
    elif errors:
        message = "A port has counted a few errors." if len(seen) == 1 else "A port has errors, which are not rising."
        fix = "A reboot counts as a link down. If the counts rise, reseat or replace the cable."
        yield PORT_ERRORS("advice", message, actual=listed(errors), fix=fix)
    remote = {_REMOTE_ERRORS: seen[-1].get(_REMOTE_ERRORS, 0)}
    if risen(remote, seen[0]) if len(seen) > 1 else remote[_REMOTE_ERRORS] > allowed:
        message = "A port has received packets that another link had damaged."
        yield PORT_ERRORS("unknown", message, actual=listed(remote), fix=_AGAIN)
    discards = {DISCARDS: seen[-1].get(DISCARDS, 0)}
    if len(seen) > 1 and (more := risen(discards, seen[0])):
        yield CONGESTION("fault", "A port is discarding packets.", actual=listed(more, "+"))
    elif len(seen) > 1 and discards[DISCARDS] == MOST_DISCARDS:
        yield CONGESTION("unknown", _STOPPED, actual=listed(discards), fix=f"To tell, {_CLEAR}")
    elif discards[DISCARDS] > allowed:
        yield CONGESTION("advice", "A port has discarded packets.", actual=listed(discards))


def _physical(counts: Mapping[str, int]) -> Counts:
    return {name: value for name, value in counts.items() if name in PHYSICAL_ERRORS and value}

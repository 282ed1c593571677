"""Other saved views of the fabric than ibnetdiscover's own: lists of links, port counters, and ibdiagnet's database."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.checks import IBDIAGNET
from ansible_collections.railwright.fabric.plugins.module_utils.topology.checks import LINK_RATE, PORT_ERRORS
from ansible_collections.railwright.fabric.plugins.module_utils.topology.defects import cable_defect
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import End, Topology
from ansible_collections.railwright.fabric.plugins.module_utils.topology.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.saved_topology import SIZE_LIMIT
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from railwright.inspection.fabric import counters, database, link_info, port_list
from railwright.inspection.fabric.checks import LINK_STATE
from railwright.inspection.fabric.rates import LAST_RESORT, is_last_resort
from railwright.inspection.kind import MEBIBYTE, Kind, Saved, by_mark
from railwright.inspection.kinds.topology import judge_fabric

_NO_MANAGER = "A link is up, but no subnet manager has made it active."
_MANAGER_FIX = "Check that a subnet manager runs, and read its log: sminfo"
# The physical states of a port that has no cable, or that is turned off.
_IDLE = ("Polling", "Disabled", "Sleep")


def _judge_port_list(saved: Saved) -> Report:
    return _judge_links("ibnetdiscover-ports", port_list.read_port_list(saved.lines()), saved)


def _judge_links(kind: str, topology: Topology, saved: Saved) -> Report:
    """In a short list, every link may be as bad as its peers."""
    report = judge_fabric(kind, topology, saved)
    known = {each.subject for each in report.findings if each.check == LINK_RATE.name}
    slowest = [
        replace(finding, message=LAST_RESORT)
        for end, link in topology.cables()
        if is_last_resort(link.width, link.speed) and (finding := _on_cable(topology, end)).subject not in known
    ]
    others = [
        each for each in report.findings if not (slowest and each.check == LINK_RATE.name and each.status == "ok")
    ]
    return replace(report, findings=slowest + others)


def _judge_link_info(saved: Saved) -> Report:
    listing = link_info.read_link_info(saved.lines())
    topology = listing.topology
    degraded = {finding.subject: finding for finding in _degraded(listing)}
    to_hosts = {
        cable_defect(LINK_RATE, "fault", "", topology, end).finding.subject
        for end, link in topology.cables()
        if not topology.nodes[link.peer].is_switch and not is_last_resort(link.width, link.speed)
    }
    report = _judge_links("iblinkinfo", topology, saved)
    findings = [
        _by_design(each) if each.check == LINK_RATE.name and each.subject in to_hosts else each
        for each in report.findings
        if not (each.check == LINK_RATE.name and degraded and (each.status == "ok" or each.subject in degraded))
    ]
    facts = {**report.facts, "ports_down": sum(row.state == "Down" for row in listing.rows)}
    return replace(report, facts=facts, findings=[*degraded.values(), *_states(listing.rows), *findings])


def _on_cable(topology: Topology, end: End) -> Finding:
    """From the same end whichever end lists it."""
    link = topology.nodes[end.guid].links[end.port]
    return cable_defect(LINK_RATE, "fault", "", topology, min(end, link.far_end), actual=link.rate).finding


def _degraded(listing: link_info.LinkInfo) -> Iterator[Finding]:
    for row in listing.rows:
        node = listing.topology.nodes.get(row.near.node.guid)
        if "Could be" in row.could_be and node and row.near.port in node.links:
            finding = _on_cable(listing.topology, End(node.guid, row.near.port))
            message = f"A link runs at {row.width}X, under the width or speed that both of its ends support."
            yield replace(finding, message=message, expected=row.could_be.replace("Could be ", ""))


def _by_design(finding: Finding) -> Finding:
    """iblinkinfo does not tell one generation of adapter from another, but it does say where a link could be faster."""
    fix = "Its two ends support no more. If the adapter should be like the others, check its model and its settings."
    return replace(finding, status="advice", fix=fix)


def _states(rows: Iterable[link_info.Row]) -> Iterator[Finding]:
    for row in rows:
        node, actual = row.near.node, f"{row.state}/{row.physical}"
        subject, host = f"{node.name} port {row.near.port}", node.identity.host if node.identity else node.name
        if row.state in ("Init", "Initialize", "Armed"):
            yield LINK_STATE("fault", _NO_MANAGER, subject=subject, actual=actual, fix=_MANAGER_FIX, host=host)
        elif row.state != "Active" and (row.physical not in _IDLE or not node.is_switch):
            yield LINK_STATE("fault", "A link does not come up.", subject=subject, actual=actual, host=host)
        elif row.physical == "Disabled":
            fix = "If it should carry a link, enable it: ibportstate LID PORT enable"
            yield LINK_STATE("advice", "A port is disabled.", subject=subject, fix=fix, host=host)


def _allowed_errors(saved: Saved) -> int:
    return parse_settings(saved.role("topology")).errors_per_day


def _judge_counters(kind: str, read: Callable[[Iterable[str]], counters.Readings]) -> Callable[[Saved], Report]:
    def judge(saved: Saved) -> Report:
        readings = read(saved.lines())
        findings = counters.judge_counters(readings, _allowed_errors(saved))
        return Report(kind=kind, facts={"ports_listed": len(readings.ports)}, findings=findings)

    return judge


def _judge_database(saved: Saved) -> Report:
    read, allowed = database.read_database(saved.lines()), _allowed_errors(saved)
    topology, findings = read.topology, []
    for end in read.waiting:
        findings.append(LINK_STATE("fault", _NO_MANAGER, subject=topology.port_name(end), fix=_MANAGER_FIX))
    for end in {**read.counters, **read.rises}:
        place = counters.Place(topology.nodes[end.guid].name, f"port {end.port}")
        counts, rises = read.counters.get(end, {}), read.rises.get(end, {})
        # No rise within the few seconds that ibdiagnet waits does not clear a port.
        findings += counters.judge_port(place, [{}, rises] if any(rises.values()) else [counts], allowed)
    if not read.counters:
        findings.append(PORT_ERRORS("advice", "The file has no port counters.", fix="Run ibdiagnet with no options."))
    for block, rows in read.complaints.items():
        is_error = block.startswith("ERRORS_")
        message = f"ibdiagnet lists {'errors' if is_error else 'warnings'} of its own."
        findings.append(IBDIAGNET("fault" if is_error else "advice", message, subject=block, actual=f"{rows} row(s)"))
    message = "This reader follows published fragments of db_csv. It has not been tried on a whole real file."
    findings.append(IBDIAGNET("advice", message, fix="Confirm what it finds: ibnetdiscover | railwright inspect"))
    report = _judge_links("ibdiagnet-db", topology, saved)
    return replace(report, findings=report.findings + findings)


_READERS = (
    ("ibnetdiscover-ports", "The output of ibnetdiscover -p", port_list.MARK, _judge_port_list, SIZE_LIMIT),
    ("iblinkinfo", "The output of iblinkinfo", link_info.MARK, _judge_link_info, SIZE_LIMIT),
    (
        "ibqueryerrors",
        "The output of ibqueryerrors, run once or twice",
        counters.QUERY_MARK,
        _judge_counters("ibqueryerrors", counters.read_query_errors),
        SIZE_LIMIT,
    ),
    (
        "perfquery",
        "The output of perfquery, run once or twice",
        counters.PERFQUERY_MARK,
        _judge_counters("perfquery", counters.read_perfquery),
        SIZE_LIMIT,
    ),
)
KINDS = (
    *(Kind(name, what, by_mark(mark), judge, limit, mark) for name, what, mark, judge, limit in _READERS),
    # With no mark, it is never split, and none of its lines is quoted.
    Kind(
        "ibdiagnet-db",
        "ibdiagnet2.db_csv",
        by_mark(database.MARK),
        _judge_database,
        1024 * MEBIBYTE,
        trace=database.MARK,
    ),
)

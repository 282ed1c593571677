"""Reads a live fabric from one host, and judges it. It changes nothing, on the host or on the fabric."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Optional

from ..core.assessment import Assessment
from ..core.errors import HostError, InputError
from ..core.findings import Finding
from ..core.host import Host
from . import checks
from .balance import LeafLoad, judge_balance, measure_loads
from .baseline import Baseline, format_baseline, parse_baseline
from .counters import Counters, read_errors, read_traffic
from .defects import Defect, by_cable
from .discovery import discover
from .judge import Verdict, judge_cabling, untold_rails
from .layout import Layout, lay_out
from .model import Topology
from .port_errors import judge_congestion, judge_port_errors
from .query_port import choose_port
from .settings import Settings
from .summary import hca_ports, summarise

# A deep run first samples for this long, to see whether there is any traffic.
GLANCE_SECONDS = 1


@dataclass(frozen=True)
class Request:
    """The caller's input, other than the site's settings."""

    baseline_text: Optional[str] = None
    # The inventory's names, which findings then use in place of those in descriptions.
    hosts: Sequence[str] = ()
    deep: bool = False
    # Return the topology itself, in the form of a baseline.
    dump: bool = False
    # The controller will identify rails from the GUIDs that the nodes report.
    with_nodes: bool = False
    # Which of the host's OpenSMs manages this fabric. See `choose_port`.
    opensm: Optional[Mapping[str, Any]] = None


def assess(host: Host, settings: Settings, request: Optional[Request] = None) -> Assessment:
    request = request or Request()
    port = choose_port(host, settings.port, request.opensm)
    settings = replace(settings, port=port.local)
    try:
        topology = discover(host, settings.port, settings.timeout)
    except HostError as error:
        return Assessment([checks.DISCOVERY("unknown", str(error))])
    baseline, remarks = _baseline(settings, request.baseline_text)
    verdict = judge_cabling(lay_out(topology), settings, baseline.topology if baseline else None)
    verdict.note(*remarks, *port.judge(topology))
    counters = _judge_counters(host, topology, verdict, settings, baseline) if settings.counters else None
    loads = _judge_traffic(host, topology, verdict, settings, request.deep)

    facts = summarise(verdict)
    if busy := [each for each in loads if each.is_busy(settings)]:
        facts["balance"] = [_balance_row(verdict.layout, each) for each in busy]
    if not request.with_nodes:
        verdict.note(*untold_rails(len(verdict.untold)))
    elif not topology.partial:
        facts["hca_ports"] = hca_ports(verdict)
    if request.dump and not topology.partial:
        facts["dump"] = format_baseline(Baseline(topology, counters))
    return Assessment(with_inventory_names(verdict.findings, request.hosts), facts={"topology": facts})


def _baseline(settings: Settings, text: Optional[str]) -> tuple[Optional[Baseline], list[Finding]]:
    fix = f"Accept the current cabling as the baseline: {checks.ACCEPT}"
    if text is None and settings.baseline:
        return None, [checks.BASELINE("unknown", f"The baseline {settings.baseline} does not exist.", fix=fix)]
    if text is None:
        message = "There is no cabling baseline, so a missing switch or node may not be detected."
        return None, [checks.BASELINE("advice", message, fix=fix)]
    try:
        return parse_baseline(text.split("\n")), []
    except InputError as error:
        return None, [checks.BASELINE("unknown", f"The baseline cannot be used. {error}", fix=fix)]


def _judge_counters(
    host: Host, topology: Topology, verdict: Verdict, settings: Settings, baseline: Optional[Baseline]
) -> Optional[Counters]:
    """Counters belong to the ports of single chips, so `topology` is the fabric as it was discovered."""
    fix = "Set topology_counters to false to skip this check. To see the cause, run on a subnet manager: ibqueryerrors"
    try:
        first = second = read_errors(host, topology, settings.port, settings.timeout)
        if any(first.ports.values()):  # What is still at zero is not rising.
            _wait(first, settings.counter_interval)
            second = read_errors(host, topology, settings.port, settings.timeout)
    except HostError as error:
        verdict.note(*(check("unknown", str(error), fix=fix) for check in (checks.PORT_ERRORS, checks.CONGESTION)))
        return None
    gap = first.gap or second.gap
    errors = judge_port_errors(topology, first, second, baseline.counters if baseline else None, settings)
    for check, defects, all_well in (
        (checks.PORT_ERRORS, errors, "No port's errors are rising."),
        (checks.CONGESTION, judge_congestion(topology, first, second, settings), "No port is discarding packets."),
    ):
        unread = [Defect(check("unknown", f"Not every port could be read: {gap}.", fix=fix))] if gap else []
        verdict.add(check, [*by_cable(defects, verdict.layout.topology), *unread], all_well)
    return None if gap else second


def _judge_traffic(host: Host, topology: Topology, verdict: Verdict, settings: Settings, deep: bool) -> list[LeafLoad]:
    if not (deep if settings.balance is None else settings.balance):
        return []
    try:
        loads = _sample(host, topology, verdict.layout, settings)
    except HostError as error:
        fix = "To see the cause, run on a subnet manager: ibqueryerrors --switch --counters"
        verdict.note(checks.BALANCE("unknown" if settings.balance else "advice", str(error), fix=fix))
        return []
    defects = list(judge_balance(verdict.layout, loads, settings))
    verdict.defects += defects
    busy = [each.index for each in loads if each.is_busy(settings)]
    if busy and not defects:
        all_well = (
            f"{len(busy)} of {len(loads)} leaves are under load, and their lowest Jain's index is {min(busy):.2f}."
        )
        verdict.add(checks.BALANCE, [], all_well)
    return loads


def _sample(host: Host, topology: Topology, layout: Layout, settings: Settings) -> list[LeafLoad]:
    def read() -> Counters:
        return read_traffic(host, topology, settings.port, settings.timeout)

    first = read()
    if not settings.balance:
        _wait(first, GLANCE_SECONDS)
        glance = measure_loads(layout, first, read())
        if not any(each.loads is None or each.is_busy(settings) for each in glance):
            return glance
    _wait(first, settings.balance_interval)
    return measure_loads(layout, first, read())


def _wait(since: Counters, seconds: float) -> None:
    time.sleep(min(seconds, max(0.0, since.time + seconds - time.time())))


def _balance_row(layout: Layout, load: LeafLoad) -> dict[str, Any]:
    return {"leaf": load.leaf.name, "jain": round(load.index, 3), "hottest": load.hottest(layout)}


def with_inventory_names(findings: Sequence[Finding], hosts: Sequence[str]) -> list[Finding]:
    """An adapter may say r01n01 where the inventory says R01N01.example.com, or the other way round."""
    exact = set(hosts)
    by_short: dict[str, list[str]] = {}
    for name in exact:
        by_short.setdefault(name.partition(".")[0].lower(), []).append(name)

    def renamed(finding: Finding) -> Finding:
        matches = by_short.get((finding.host or "").partition(".")[0].lower(), [])
        return replace(finding, host=matches[0]) if len(matches) == 1 and finding.host not in exact else finding

    return [renamed(finding) for finding in findings]

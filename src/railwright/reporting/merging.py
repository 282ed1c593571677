"""Several results as one. Slices of a drift run come out as the whole run would have."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.comparing import judge_fleet
from ansible_collections.railwright.fabric.plugins.plugin_utils.survey.whole import matched, with_overview
from railwright.inspection.attaching import attached

from . import checks
from .document import created_at, read_report, surveyed


def merge_files(names: Sequence[str], *, slices: int | None = None, partial: bool = False) -> Report:
    """A file that cannot be read is unknown, like the slice it should have held. With none readable, it is an error."""
    reports: dict[str, Report] = {}
    problems: list[str] = []
    for name in dict.fromkeys(names):
        try:
            reports[name] = read_report(name)
        except InputError as error:
            problems += error.problems
    if not reports:
        raise InputError(*problems)
    merged = merge(reports, slices=slices, partial=partial)
    return replace(merged, findings=merged.findings + [checks.READABLE("unknown", problem) for problem in problems])


def merge(reports: Mapping[str, Report], *, slices: int | None = None, partial: bool = False) -> Report:
    drifts = _current([report for report in reports.values() if report.kind == "drift"])
    others = {name: _not_empty(report) for name, report in reports.items() if report.kind != "drift"}
    if drifts:
        if slices is None and not partial:
            slices = _slices_expected_before(drifts)
        whole = _anew(drifts[0] if len(drifts) == 1 else _joined(drifts), is_joined=len(drifts) > 1)
        findings = [finding for finding in whole.findings if finding.check != checks.COVERAGE.name]
        merged = attached(replace(whole, findings=findings + ([] if partial else _missing_hosts(whole))), others)
    elif len(others) == 1:
        merged = next(iter(others.values()))
    else:
        merged = attached(Report(kind="report", created=min(others.values(), key=created_at).created), others)
    received = _slice_count(drifts) if drifts else len(others)
    if slices is not None and received < slices:
        short = checks.COVERAGE("unknown", "Some slices are missing.", expected=str(slices), actual=str(received))
        merged = replace(merged, findings=[*merged.findings, short])
    return _not_empty(merged)


def _not_empty(report: Report) -> Report:
    nothing = checks.READABLE("unknown", "The result has no finding, so nothing was checked.")
    return report if report.findings else replace(report, findings=[nothing])


def _slices_expected_before(drifts: list[Report]) -> int | None:
    """The --slices of an earlier merge that was missing some."""
    expected = [f.expected or "" for report in drifts for f in report.findings if f.check == checks.COVERAGE.name]
    return max((int(count) for count in expected if re.fullmatch(r"[0-9]{1,9}", count)), default=None)


def _slice_count(drifts: list[Report]) -> int:
    """A run that read some of another's hosts again, and no others, does not count as another slice."""
    hosts = [set(report.facts.get("hosts", {})) for report in drifts]
    counts = [
        report.facts.get("slices")
        for report, own in zip(drifts, hosts, strict=True)
        if not (own and any(own < other for other in hosts))
    ]
    return sum(count if isinstance(count, int) else 1 for count in counts)


def _current(drifts: list[Report]) -> list[Report]:
    """Newest first, without those whose every host was read again later. On a tie the later file is the newer."""
    current: list[Report] = []
    seen: set[str] = set()
    for report in reversed(sorted(drifts, key=created_at)):  # noqa: C413
        hosts = set(report.facts.get("hosts", {}))
        if not hosts or not hosts <= seen:
            current.append(report)
        seen |= hosts
    return current


def _joined(newest_first: list[Report]) -> Report:
    hosts: dict[str, Any] = {}
    inventory: dict[str, Any] = {}
    unlisted: dict[str, Any] = {}
    findings: list[Finding] = []
    # The checks of the newest run on each host. An older finding is replaced only by the same check run again:
    # a node's bad cable is seen from the subnet manager, and reading the node again says nothing about it.
    checked: dict[str | None, set[str]] = {}
    for report in newest_first:
        own = [finding for finding in report.findings if not finding.fleet]
        read = report.facts.get("hosts", {})
        findings += [f for f in own if not (f.host in read and f.check in checked.get(f.host, ()))]
        checked = dict.fromkeys(read, {finding.check for finding in own}) | checked  # noqa: RUF024
        hosts = read | hosts
        unlisted = report.facts.get("unlisted_in_scheduler", {}) | unlisted
        inventory = report.facts.get("inventory", {}) | inventory
    facts = {
        "hosts": hosts,
        "inventory": inventory,
        "deep": all(report.facts.get("deep") for report in newest_first),
        "slices": _slice_count(newest_first),
        "unlisted_in_scheduler": unlisted,
        "is_fabric_only": all(report.facts.get("is_fabric_only") for report in newest_first),
        "foreign_nodes": sorted({name for report in newest_first for name in report.facts.get("foreign_nodes", ())}),
    }
    if loaded := [report.facts["slurm_topology"] for report in newest_first if "slurm_topology" in report.facts]:
        # Slurm shows each slice the whole topology, but a slice may have the names of only its own nodes.
        names = {name: node for each in reversed(loaded) for name, node in each["names"].items()}
        facts["slurm_topology"] = {"shown": loaded[0]["shown"], "names": names}
    for name in ("waived", "files"):
        if entries := [entry for report in newest_first for entry in report.facts.get(name, [])]:
            facts[name] = entries
    # As old as its oldest part, so that a slice that has stopped running shows as a stale result.
    return Report(kind="drift", created=newest_first[-1].created, facts=facts, findings=findings)


def _anew(whole: Report, *, is_joined: bool) -> Report:
    """The overview is made from the hosts' facts, never taken from a file. Joined slices are also compared anew."""
    hosts, inventory = dict(sorted(surveyed(whole).items())), surveyed(whole, "inventory")
    try:
        if is_joined:
            whole = matched(replace(whole, findings=whole.findings + judge_fleet(hosts)), hosts, inventory)
            whole.findings = list(dict.fromkeys(whole.findings))
        return with_overview(whole, hosts, inventory)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        reason = f"The hosts cannot be compared: their facts are damaged, or from another version ({error!r})."
        return with_overview(
            replace(whole, findings=[*whole.findings, checks.READABLE("unknown", reason)]), {}, inventory
        )


def _missing_hosts(whole: Report) -> list[Finding]:
    read = whole.facts.get("hosts", {})
    return [
        replace(checks.COVERAGE("unknown", "The host is in none of the results.", host=name), rack=host.rack)
        for name, host in surveyed(whole, "inventory").items()
        if name not in read
    ]

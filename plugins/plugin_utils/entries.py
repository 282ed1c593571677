"""Findings arranged for reading: alike ones folded into one entry, and the worst status of each rack."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ..module_utils.core.findings import Finding, Status
from ..module_utils.core.values import natural_order

WORST_FIRST: tuple[Status, ...] = ("fault", "drift", "unknown", "advice", "ok")
# The statuses that change the exit code.
PROBLEMS: tuple[Status, ...] = ("fault", "drift", "unknown")
# Subnet managers, switches and the fabric as a whole are in no rack.
NO_RACK = "(fabric)"


@dataclass
class Entry:
    """One verdict, and every place where it holds."""

    verdict: Finding
    findings: list[Finding] = field(default_factory=list)

    @property
    def hosts(self) -> list[str]:
        return in_order(finding.host for finding in self.findings)

    @property
    def subjects(self) -> list[str]:
        return in_order(finding.subject for finding in self.findings)


@dataclass(frozen=True)
class Cell:
    """The worst status among some findings, and how many hosts have it."""

    status: Status
    hosts: int

    def __str__(self) -> str:
        return f"{self.hosts} {self.status}" if self.status != "ok" else "ok"


def in_order(names: Iterable[str | None]) -> list[str]:
    return sorted({name for name in names if name}, key=natural_order)


def worst(findings: Iterable[Finding]) -> Status:
    return min((finding.status for finding in findings), key=WORST_FIRST.index, default="unknown")


def fold_findings(findings: Iterable[Finding]) -> list[Entry]:
    """All but the passes: worst first, and within a check the most widespread first."""
    entries: dict[Finding, Entry] = {}
    for finding in findings:
        if finding.status != "ok":
            verdict = replace(finding, host=None, rack=None, subject=None)
            entries.setdefault(verdict, Entry(verdict)).findings.append(finding)
    return sorted(
        entries.values(),
        key=lambda entry: (WORST_FIRST.index(entry.verdict.status), entry.verdict.check, -len(entry.findings)),
    )


def rack_grid(findings: Iterable[Finding]) -> dict[str, dict[str, Cell]]:
    """By rack, then by family of checks: "acs" stands for every acs.* check."""
    grouped: dict[str, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in findings:
        grouped[finding.rack or NO_RACK][finding.check.partition(".")[0]].append(finding)
    return {rack: {family: _cell(found) for family, found in grouped[rack].items()} for rack in in_order(grouped)}


def hosts_by_rack(findings: Iterable[Finding]) -> dict[str, dict[str, Status]]:
    """The worst status of each host."""
    grouped: dict[str, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in findings:
        if finding.host:
            grouped[finding.rack or NO_RACK][finding.host].append(finding)
    return {rack: {host: worst(grouped[rack][host]) for host in in_order(grouped[rack])} for rack in in_order(grouped)}


def _cell(findings: list[Finding]) -> Cell:
    status = worst(findings)
    return Cell(status, len({finding.host for finding in findings if finding.status == status}))

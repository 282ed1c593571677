"""Findings arranged for reading: alike ones folded into one entry, and the worst status of each rack."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ...module_utils.core.findings import Finding, Status
from ...module_utils.core.values import natural_order

WORST_FIRST: tuple[Status, ...] = ("fault", "drift", "unknown", "advice", "ok")
# The statuses that change the exit code.
PROBLEMS: tuple[Status, ...] = ("fault", "drift", "unknown")
# Subnet managers, switches and the fabric as a whole are in no rack.
NO_RACK = "(fabric)"


@dataclass
class FoldedFinding:
    """One verdict, and every place where it holds."""

    verdict: Finding
    findings: list[Finding] = field(default_factory=list)

    @property
    def hosts(self) -> list[str]:
        return in_order(finding.host for finding in self.findings)

    @property
    def subjects(self) -> list[str]:
        return in_order(finding.subject for finding in self.findings)

    @property
    def racks(self) -> list[str]:
        return in_order(finding.rack for finding in self.findings)

    @property
    def places(self) -> list[tuple[list[str], list[str]]]:
        """Hosts with their subjects. Hosts that have the same subjects go together."""
        by_host: dict[str | None, set[str | None]] = defaultdict(set)
        for finding in self.findings:
            by_host[finding.host].add(finding.subject)
        alike: dict[frozenset[str | None], list[str | None]] = defaultdict(list)
        for host, subjects in by_host.items():
            alike[frozenset(subjects)].append(host)
        return [(in_order(hosts), in_order(subjects)) for subjects, hosts in alike.items()]


@dataclass(frozen=True)
class Cell:
    """The worst status among some findings, and how many hosts have it."""

    status: Status
    hosts: int

    def __str__(self) -> str:
        return f"{self.hosts} {self.status}" if self.status != "ok" else "ok"


@dataclass(frozen=True)
class RackRow:
    racks: list[str]
    # By family of checks: "acs" stands for every acs.* check.
    cells: dict[str, Cell | None]


def in_order(names: Iterable[str | None]) -> list[str]:
    return sorted({name for name in names if name}, key=natural_order)


def worst(findings: Iterable[Finding]) -> Status:
    return min((finding.status for finding in findings), key=WORST_FIRST.index, default="unknown")


def fold_findings(findings: Iterable[Finding]) -> list[FoldedFinding]:
    """All but the passes: worst first, and within a check the most widespread first."""
    entries: dict[Finding, FoldedFinding] = {}
    for finding in findings:
        if finding.status != "ok":
            verdict = replace(finding, host=None, rack=None, subject=None)
            entries.setdefault(verdict, FoldedFinding(verdict)).findings.append(finding)
    return sorted(
        entries.values(),
        key=lambda entry: (WORST_FIRST.index(entry.verdict.status), entry.verdict.check, -len(entry.findings)),
    )


def rack_rows(findings: Iterable[Finding]) -> list[RackRow]:
    """The table of racks and checks, with alike racks in one row. Empty when no finding has a rack."""
    grouped: dict[str, dict[str, list[Finding]]] = defaultdict(dict)
    # That the nodes are alike says nothing of the fabric, which may not even have been read.
    for finding in (each for each in findings if each.host or each.status != "ok" or not each.fleet):
        grouped[finding.rack or NO_RACK].setdefault(finding.check.partition(".")[0], []).append(finding)
    if set(grouped) <= {NO_RACK}:
        return []
    families = sorted({family for found in grouped.values() for family in found})
    rows: dict[object, RackRow] = {}
    for rack in in_order(grouped):
        cells = {family: _cell(grouped[rack][family]) if family in grouped[rack] else None for family in families}
        rows.setdefault((rack == NO_RACK, *map(str, cells.values())), RackRow([], cells)).racks.append(rack)
    return list(rows.values())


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

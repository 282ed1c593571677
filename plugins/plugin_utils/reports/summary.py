"""A report as plain text, for the terminal and for the callback plugin."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from ...module_utils.core.findings import Finding
from ..inventory.hostnames import fold
from ..plaintext import counted, first_few, shortened, table, visible
from ..records import load
from .entries import FoldedFinding, fold_findings, in_order, rack_rows
from .fixes import limited_commands
from .overview import coverage_lines, state_rows
from .report import Report
from .verdict import verdict

ENTRIES_PER_CHECK = 10
ENTRIES_OF_ADVICE = 4
# Each of these is what the reader was looking for among hundreds of runs.
_ALWAYS_SHOWN = ("validate.outlier",)
# Beyond this, an entry lists all its hosts and then all its subjects.
PLACES_PER_ENTRY = 4
_INDENT = " " * 4


def summary_lines(report: Report, facts: Sequence[str] = ()) -> list[str]:
    """The overview, the rack table, each finding with its fix, what is new or fixed, and the verdict."""
    overview = [[f"{title + ':':<18}{value}" for title, value in state_rows(report)], coverage_lines(report)]
    sections = [
        *overview,
        facts,
        _rack_table(report.findings),
        *finding_sections(report.findings),
        _since(report),
        [verdict(report)],
    ]
    lines = [line for section in sections if section for line in ("", *section)]
    return [visible(line) for line in lines[1:]]


def values(finding: Finding) -> str:
    """The three states of a setting, as far as the finding has them."""
    stated = {"expected": finding.expected, "configured": finding.configured, "actual": finding.actual}
    return ", ".join(
        f"{name} {shortened(value, 200) or '(empty)'}" for name, value in stated.items() if value is not None
    )


def _rack_table(findings: list[Finding]) -> list[str]:
    rows = rack_rows(findings)
    body = [[_racks(row.racks), *(str(cell or "-") for cell in row.cells.values())] for row in rows]
    return table([["Rack", *rows[0].cells], *body]) if rows else []


def _racks(racks: list[str]) -> str:
    names = fold(racks)
    return names if len(names) <= 32 or len(racks) == 1 else f"{racks[0]} and {len(racks) - 1} more"


def finding_sections(findings: Sequence[Finding]) -> Iterator[list[str]]:
    commands = limited_commands(findings)
    for (status, check), group in itertools.groupby(
        fold_findings(findings), lambda entry: (entry.verdict.status, entry.verdict.check)
    ):
        entries = list(group)
        limit = ENTRIES_OF_ADVICE if status == "advice" else ENTRIES_PER_CHECK
        limit = len(entries) if check in _ALWAYS_SHOWN else limit
        shown, rest = entries[:limit], entries[limit:]
        lines = [f"{status.upper()} {check}"]
        for fix, sharing in itertools.groupby(shown, lambda entry: entry.verdict.fix):
            for message, alike in itertools.groupby(sharing, lambda entry: entry.verdict.message):
                lines += [f"  {_one_line(message)}", *(line for entry in alike for line in _details(entry))]
            lines += [f"{_INDENT}Fix: {_one_line(commands.get(fix, fix))}"] if fix else []
        if rest:
            left = [finding for entry in rest for finding in entry.findings]
            hosts = _hosts(in_order(finding.host for finding in left))
            lines.append(f"  And {len(left):,} more{f' on {hosts}' if hosts else ''}. --format html or json lists all.")
        yield lines


def _details(entry: FoldedFinding) -> list[str]:
    places = entry.places
    if len(places) > PLACES_PER_ENTRY:
        places = [(entry.hosts, entry.subjects)]
    lines = [f"{_INDENT}{place}" for hosts, subjects in places if (place := _place(hosts, subjects))]
    stated = values(entry.verdict)
    return [*lines, f"{_INDENT}{'  ' if lines else ''}{stated}"] if stated else lines


def _place(hosts: list[str], subjects: list[str]) -> str:
    names, parts = _hosts(hosts), shortened(first_few(subjects), 300)
    # The subject of a switch's port already starts with the switch.
    return parts if parts.startswith(f"{names} ") else ": ".join(filter(None, [names, parts]))


def _hosts(hosts: list[str]) -> str:
    names = fold(hosts)
    if len(names) > 200:
        return first_few(hosts)
    return f"{names} ({counted(len(hosts), 'host')})" if len(hosts) > 3 else names


def _one_line(text: str) -> str:
    return shortened(" ".join(text.split("\n")), 1000)


def _since(report: Report) -> list[str]:
    since = report.facts.get("since")
    if not since:
        return []
    changes = {"new": load(list[Finding], since["new"]), "fixed": load(list[Finding], since["mended"])}
    lines = [f"Since {since['created']}: {len(changes['new']):,} new, {len(changes['fixed']):,} fixed."]
    for label, findings in changes.items():
        for check in in_order(finding.check for finding in findings):
            hosts = _hosts(in_order(finding.host for finding in findings if finding.check == check))
            lines.append(f"  {label:<5}  {check}  {hosts}".rstrip())
    return lines

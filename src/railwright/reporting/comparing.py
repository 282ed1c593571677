"""What is new, and what is fixed, since an earlier result."""

from __future__ import annotations

from dataclasses import replace

from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.plugin_utils.records import dump
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.entries import PROBLEMS
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report

from .document import surveyed


def compared(report: Report, earlier: Report) -> Report:
    """With the fact `since`. A problem that was not looked for this time, or is now waived, is not fixed."""
    before = [finding for finding in earlier.findings if finding.status in PROBLEMS]
    known = {(_place(finding), finding.status) for finding in before}
    new = [f for f in report.findings if f.status in PROBLEMS and (_place(f), f.status) not in known]
    standing = {_place(finding) for finding in report.findings if finding.status != "ok"}
    seen = _Seen(report)
    fixed = [finding for finding in before if _place(finding) not in standing and seen.again(finding)]
    since = {"created": earlier.created, "new": dump(new), "mended": dump(fixed)}
    return replace(report, facts={**report.facts, "since": since})


def _place(finding: Finding) -> tuple[str, str | None, str | None]:
    return finding.check, finding.host, finding.subject


class _Seen:
    """Which checks a run was able to make, and on which hosts."""

    def __init__(self, report: Report) -> None:
        self.judged = {(f.check, f.host) for f in report.findings if f.status in ("ok", "drift", "fault")}
        self.unknown = {(f.check, f.host) for f in report.findings if f.status == "unknown"}
        self.unknown |= {(w["check"], w["host"]) for w in report.facts.get("waived", []) if w["status"] == "unknown"}
        self.judged_hosts = {host for _, host in self.judged}
        self.clear_checks = {check for check, _ in self.judged} - {check for check, _ in self.unknown}
        self.unread_hosts = {host for _, host in self.unknown} | (
            surveyed(report, "inventory").keys() - surveyed(report).keys()
        )

    def again(self, finding: Finding) -> bool:
        place = (finding.check, finding.host)
        if place in self.judged or place in self.unknown:
            return place not in self.unknown
        if finding.host in self.unread_hosts:
            return False
        # A check of the whole fabric names a switch or a node when it fails, and passes without naming it.
        return finding.check in self.clear_checks or (finding.status == "unknown" and finding.host in self.judged_hosts)

"""Findings that a site accepts for a while, with a reason."""

from __future__ import annotations

import fnmatch
import functools
import os
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import suggestion
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.hostnames import Names, parse_names
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.entries import PROBLEMS
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from railwright.inspection.yaml_input import read_yaml

from . import checks
from .catalogue import all_checks

_REQUIRED = ("check", "reason", "expires")
_OPTIONAL = ("hosts", "racks", "subject")


@dataclass(frozen=True)
class Waiver:
    check: str
    reason: str
    # The last day on which it holds, in UTC.
    expires: date
    hosts: Names | None = None
    racks: Names | None = None
    subject: str | None = None

    def covers(self, finding: Finding) -> bool:
        return (
            fnmatch.fnmatchcase(finding.check, self.check)
            and (self.hosts is None or finding.host in self.hosts)
            and (self.racks is None or finding.rack in self.racks)
            and (
                self.subject in (None, finding.subject)
                or fnmatch.fnmatchcase(finding.subject or "", self.subject or "")
            )
        )


def waive(report: Report, waivers: list[Waiver], today: date) -> Report:
    """A waived finding becomes advice, so it stays in sight and leaves the exit code alone."""
    in_force = [waiver for waiver in waivers if waiver.expires >= today]
    findings: list[Finding] = []
    waived: list[dict[str, Any]] = list(report.facts.get("waived", []))
    for finding in report.findings:
        waiver = next((each for each in in_force if finding.status in PROBLEMS and each.covers(finding)), None)
        if waiver is None:
            findings.append(finding)
            continue
        message = f"Waived until {waiver.expires} ({waiver.reason}): {finding.message}"
        findings.append(replace(finding, status="advice", message=message))
        place = {name: getattr(finding, name) for name in ("check", "status", "host", "subject")}
        waived.append({**place, "reason": waiver.reason, "expires": waiver.expires.isoformat()})
    findings += [
        checks.WAIVER("advice", f"A waiver expired on {waiver.expires} ({waiver.reason}).", subject=waiver.check)
        for waiver in waivers
        if waiver.expires < today
    ]
    return replace(report, findings=findings, facts={**report.facts, "waived": waived})


@functools.cache  # The file may be a pipe, and is wanted both before a run and after it.
def read_waivers(path: Path) -> list[Waiver]:
    if os.path.isfile(path) and os.path.getsize(path) <= len("\r\n"):  # The last waiver has been deleted.
        return []
    entries = read_yaml(str(path), as_text=True) or []
    if not isinstance(entries, list):
        raise InputError(f"{path}: It must be a list, each entry with {', '.join(_REQUIRED)}.")
    waivers: list[Waiver] = []
    problems: list[str] = []
    for number, entry in enumerate(entries, start=1):
        try:
            waivers.append(_waiver(entry))
        except ValueError as error:
            problems.append(f"{path}: waiver {number}: {error}")
    if problems:
        raise InputError(*problems)
    return waivers


def _waiver(entry: Any) -> Waiver:
    if not isinstance(entry, dict):
        raise ValueError(f"It must be a mapping with {', '.join(_REQUIRED)}.")
    # A misspelt or empty "hosts" would otherwise waive the check on every host.
    for key, value in entry.items():
        if key not in (*_REQUIRED, *_OPTIONAL):
            raise ValueError(f"{key} is not a key of a waiver.{suggestion(key, (*_REQUIRED, *_OPTIONAL))}")
        items = value if key in ("hosts", "racks") and isinstance(value, list) else [value]
        if not items or not all(isinstance(item, str) and item.strip() for item in items):
            raise ValueError(f"{key} must be text, and not empty.")
    if missing := [key for key in _REQUIRED if key not in entry]:
        raise ValueError(f"It has no {' and no '.join(missing)}.")
    if not fnmatch.filter(all_checks(), entry["check"]):
        raise ValueError(f"{entry['check']} is not a check.{suggestion(entry['check'], all_checks())}")
    hosts, racks = (parse_names(entry[key]) if key in entry else None for key in ("hosts", "racks"))
    return Waiver(entry["check"], entry["reason"].strip(), _day(entry["expires"]), hosts, racks, entry.get("subject"))


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(f"expires: {text!r} is not a date. Write it as 2027-03-01.") from None

"""Turns what the survey's tasks registered into findings, facts and pending changes."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils.core.assessment import Change
from ...module_utils.core.findings import Finding
from .. import records
from ..fleet import SurveyedHost, judge_fleet
from ..preflight import rack_of
from ..report import Report
from ..site import GROUP_VARIABLES, Group, plain
from ..task import Task
from . import checks

# The result that each host of a group must have registered.
RESULTS: dict[Group, str] = {
    "subnet_managers": "__opensm_survey",
    "gpu_nodes": "__drift_node_survey",
    "ib_switches": "__firmware_switch_survey",
}
# Those that one host registers for the whole fabric.
FABRIC_RESULTS = ("__opensm_fabric_survey", "__firmware_fabric_survey", "__topology_fabric_survey")


@dataclass
class Survey:
    hosts: dict[str, SurveyedHost] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    changes: dict[str, list[Change]] = field(default_factory=dict)
    # Hosts of which nothing is known, and why.
    silent: dict[str, str] = field(default_factory=dict)

    def judged(self) -> list[Finding]:
        return self.findings + judge_fleet(self.hosts)


def collect(task: Task, hosts: Iterable[str], groups: Collection[Group] = tuple(RESULTS)) -> Survey:
    survey, inventory = Survey(), describe_inventory(task, hosts)
    for name, host in inventory.items():
        survey.hosts[name], survey.changes[name] = host, []
        registered = task.results(name)
        for group in (group for group in groups if group in host.groups):
            if reason := _take(survey, name, registered.get(RESULTS[group]) or {"msg": "It was not read."}, about=name):
                survey.silent[name] = reason
        for result in FABRIC_RESULTS if "subnet_managers" in groups else ():
            _take(survey, name, registered.get(result) or {"skipped": True}, about=None)
        if survey.hosts[name].facts and name not in survey.silent:
            survey.findings.append(checks.REACHABLE("ok", "It answers.", subject="ssh", host=name))
    survey.findings = [
        replace(finding, rack=finding.rack or inventory[finding.host].rack) if finding.host in inventory else finding
        for finding in survey.findings
    ]
    return survey


def describe_inventory(task: Task, hosts: Iterable[str]) -> dict[str, SurveyedHost]:
    members = {group: set(task.site.group(group)) for group in GROUP_VARIABLES}
    return {
        name: SurveyedHost([group for group in members if name in members[group]], rack_of(task.site.of(name)))
        for name in hosts
    }


def drift_report(task: Task, survey: Survey, deep: bool) -> Report:
    # Hosts outside --limit are listed too, so that a merge can tell which slice is missing.
    everyone = [name for group in GROUP_VARIABLES for name in task.site.group(group)]
    inventory = {**describe_inventory(task, (name for name in everyone if name not in survey.hosts)), **survey.hosts}
    facts = {
        "hosts": {name: vars(host) for name, host in survey.hosts.items()},
        "inventory": {name: {"groups": inventory[name].groups, "rack": inventory[name].rack} for name in everyone},
        "deep": deep,
    }
    findings = [
        replace(finding, rack=inventory[finding.host].rack)
        if finding.host in inventory and not finding.rack
        else finding
        for finding in survey.judged()
    ]
    return Report(kind="drift", facts=facts, findings=findings)


def findings_in(result: Mapping[str, Any], host: str | None) -> list[Finding]:
    """A registered result's findings. One that has none to give is itself a finding."""
    if result.get("skipped"):
        return []
    if "findings" not in result:
        check = checks.REACHABLE if result.get("unreachable") else checks.READ
        return [check("unknown", _reason(result), subject="ssh" if result.get("unreachable") else None, host=host)]
    return [
        records.load(Finding, {**plain(each), "host": plain(each.get("host")) or host}) for each in result["findings"]
    ]


def changes_in(result: Mapping[str, Any]) -> list[Change]:
    return records.load(list[Change], plain(result.get("changes", [])), "changes")


def _take(survey: Survey, host: str, result: Mapping[str, Any], about: str | None) -> str | None:
    """Add a result whose findings are `about` its host, or the whole fabric. Returns the reason if it holds nothing."""
    survey.findings += findings_in(result, about if "findings" in result else host)
    survey.changes[host] += changes_in(result)
    survey.hosts[host].facts.update(plain(result.get("facts", {})))
    return None if result.get("skipped") or "findings" in result else _reason(result)


def _reason(result: Mapping[str, Any]) -> str:
    if result.get("timedout"):
        return f"No answer in {result['timedout'].get('period')} s."
    detail = str(result.get("msg") or "").strip() or "No reason was given."
    if result.get("unreachable"):
        # Without the address, so that hosts which are down for one reason fold into one entry.
        cause = re.sub(
            r"^.*\bport [0-9]+: | (by|to) \S+ port [0-9]+", "", detail.splitlines()[-1].rpartition("via ssh: ")[2]
        )
        return f"Unreachable: {cause.rstrip('.')}."
    return f"{detail} {str(result.get('module_stderr') or '').strip()[-300:]}".strip()

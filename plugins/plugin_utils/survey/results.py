"""Turns what the survey's tasks registered into findings, facts and pending changes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils.core.assessment import Change
from ...module_utils.core.findings import Finding
from ...module_utils.topology.checks import WHAT_TO_EXPECT
from ..bridge.results import Answer, Machine, Results
from ..bridge.task import Task
from ..inventory.racks import rack_of
from ..inventory.site import GROUP_VARIABLES, Group
from ..reports.report import Report
from ..subjects.comparing import judge_fleet
from ..subjects.surveyed import SurveyedHost
from . import checks, settings
from .whole import matched, with_overview


@dataclass
class Survey:
    hosts: dict[str, SurveyedHost] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    changes: dict[str, list[Change]] = field(default_factory=dict)
    machines: dict[str, Machine] = field(default_factory=dict)
    # Hosts of which nothing is known, and why.
    silent: dict[str, str] = field(default_factory=dict)

    def judged(self) -> list[Finding]:
        return self.findings + judge_fleet(self.hosts)


def collect(task: Task, hosts: Iterable[str], groups: Collection[Group] = tuple(GROUP_VARIABLES)) -> Survey:
    survey, inventory, results = Survey(), describe_inventory(task, hosts), Results(task)
    for name, host in inventory.items():
        survey.hosts[name], survey.changes[name] = host, []
        for answer in (results.reading(name, group) for group in groups if group in host.groups):
            _take(survey, name, answer, about=name)
            if answer.silence:
                survey.silent[name] = answer.silence.reason
        for answer in results.fabric_readings(name) if "subnet_managers" in groups else ():
            _take(survey, name, answer, about=None)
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


def drift_report(
    task: Task,
    survey: Survey,
    deep: bool,
    in_scheduler: Mapping[str, str | None] | None = None,
    slurm_topology: Mapping[str, Any] | None = None,
) -> Report:
    # Hosts outside --limit are listed too, so that a merge can tell which slice is missing.
    everyone = [name for group in GROUP_VARIABLES for name in task.site.group(group)]
    inventory = {**describe_inventory(task, (name for name in everyone if name not in survey.hosts)), **survey.hosts}
    facts = {
        "hosts": {name: vars(host) for name, host in survey.hosts.items()},
        "inventory": {name: {"groups": inventory[name].groups, "rack": inventory[name].rack} for name in everyone},
        "deep": deep,
        "unlisted_in_scheduler": dict(in_scheduler or {}),
        "is_fabric_only": task.site.group_name("gpu_nodes") not in (task.site.get("groups") or {}),
        "foreign_nodes": list(settings.options(task.site)["foreign_nodes"]),
    }
    if slurm_topology is not None:
        facts["slurm_topology"] = dict(slurm_topology)
    findings = [
        # No fault of the cluster's, and nothing to do about it. A plan that turns the feature on shows it.
        replace(finding, status="ok", fix=None) if finding.check in WHAT_TO_EXPECT else finding
        for finding in survey.judged()
    ]
    report = matched(Report(kind="drift", facts=facts, findings=findings), survey.hosts, inventory)
    return with_overview(report, survey.hosts, inventory)


def findings_in(answer: Answer, host: str | None) -> list[Finding]:
    """An answer that has none to give is itself a finding."""
    if answer.silence is None:
        return [finding if finding.host else replace(finding, host=host) for finding in answer.findings]
    if answer.silence.is_unreachable:
        return [checks.REACHABLE("unknown", answer.silence.reason, subject="ssh", host=host)]
    return [checks.READ("unknown", answer.silence.reason, host=host)]


def _take(survey: Survey, host: str, answer: Answer, about: str | None) -> None:
    """Add an answer whose findings are `about` its host, or the whole fabric."""
    survey.findings += findings_in(answer, host if answer.silence else about)
    survey.changes[host] += answer.changes
    survey.hosts[host].facts.update(answer.facts)
    if answer.machine:
        survey.machines[host] = answer.machine

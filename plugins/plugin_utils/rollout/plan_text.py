"""A plan as people read it, alike hosts folded."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ...module_utils.core.assessment import Change
from ...module_utils.core.findings import Finding
from ..hostnames import fold
from ..plaintext import counted, first_few, shortened, visible
from .gate import describe
from .plan import Plan, Stage
from .staleness import shown
from .windows import spoken

_IMPACTS = {"none": "", "jobs": "  [disrupts jobs]", "reboot": "  [needs a reboot]"}


def plan_lines(plan: Plan) -> list[str]:
    lines = [headline(plan)]
    for number, stage in enumerate(plan.stages, 1):
        lines += ["", f"{number}. {stage.name}: {_manner(stage)}about {spoken(stage.seconds)}"]
        if stage.phase != "canary":
            lines += _stage_changes(plan, stage)
    remarks = [f"Skipped {line}" for line in by_reason(plan.skipped)]
    remarks += [f"Note: {note}" for note in plan.notes]
    remarks += finding_lines(plan.findings)
    return [visible(line) for line in lines + [""] * bool(remarks) + remarks]


def headline(plan: Plan) -> str:
    if not plan.stages:
        return "Nothing to change." if plan.mode == "apply" else "Nothing to undo."
    hosts = counted(len({host for stage in plan.stages for host in stage.hosts}), "host")
    estimate = spoken(sum(stage.seconds for stage in plan.stages))
    title = "Plan" if plan.mode == "apply" else "Rollback plan"
    return (
        f"{title} {plan.id}: {hosts} in {counted(len(plan.stages), 'stage')}, about {estimate} plus waiting for jobs."
    )


def by_reason(reasons: Mapping[str, str]) -> list[str]:
    hosts: dict[str, list[str]] = defaultdict(list)
    for host, reason in reasons.items():
        hosts[reason].append(host)
    return [f"{fold(names)}: {reason}" for reason, names in hosts.items()]


def finding_lines(findings: Iterable[Finding]) -> list[str]:
    alike: dict[tuple[bool, str, str | None], list[str]] = defaultdict(list)
    for finding in findings:
        alike[bool(finding.blocks), describe(finding), finding.fix].append(finding.host or "fabric")
    return [
        f"{'BLOCKED by' if blocks else 'Note:'} {fold(hosts)}: {text}{f' Fix: {fix}' if fix else ''}"
        for (blocks, text, fix), hosts in alike.items()
    ]


def _manner(stage: Stage) -> str:
    if stage.scope == "fabric":
        return "fabric-wide, standbys first, "
    if stage.phase == "canary":
        return "takes its rack's changes first, "
    if not stage.drains:
        return "not drained, "
    return "no job starts meanwhile, " if stage.scope == "fleet" else "drained first, "


def _stage_changes(plan: Plan, stage: Stage) -> list[str]:
    """Changes under the hosts that share them."""
    holders: dict[Change, list[str]] = defaultdict(list)
    for host in stage.hosts:
        for change in plan.changes(host, stage.scope):
            holders[change].append(host)
    blocks: dict[tuple[str, ...], dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for change, hosts in holders.items():
        move = (
            f"{shortened(shown(change.before), 100)} -> {shortened(shown(change.after), 100)}{_IMPACTS[change.impact]}"
        )
        blocks[tuple(hosts)][change.role, move].append(change.target)
    lines = []
    for names, moves in blocks.items():
        lines.append(f"   {fold(names)}")
        lines += [f"     {role:<9} {first_few(targets, 2)}: {move}" for (role, move), targets in moves.items()]
    return lines or [f"   {fold(stage.hosts)}: left by an earlier run, to be checked and released"]

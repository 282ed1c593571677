"""The gate after a change, and what follows from its verdict."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Mapping

from ....module_utils.core.findings import Finding
from ...inventory.hostnames import by_reason, fold
from ...subjects.table import FABRIC_ROLES
from ...survey.results import Survey, collect, findings_in
from .. import gate
from ..context import Rollout, Stop
from ..planning.declared import redeclared_roles
from ..planning.failover import master_of
from . import restoring


def judge_change(rollout: Rollout) -> str:
    errors = rollout.failures("change")
    if rollout.dry:
        if errors:
            raise Stop("failed", *by_reason(errors))
        return "passed"
    survey = rollout.read_stage()
    verdict = verdict_on(rollout, survey, errors)
    is_well = not verdict.failed and not verdict.awaiting_reboot and set(verdict.unknown) <= set(survey.silent)
    if (
        is_well
        and survey.hosts.keys() - survey.silent
        and rollout.settings.gate_benchmarks
        and rollout.stage.scope == "rack"
    ):
        rollout.say("running benchmarks")
        return "to benchmark"
    return _follow(rollout, verdict, master_of(survey))


def judge_benchmarks(rollout: Rollout) -> str:
    measured = findings_in(rollout.results.benchmarks(rollout.stage.hosts[0]), None)
    return _follow(rollout, verdict_on(rollout, rollout.read_stage(), {}, measured))


def judge_switch(rollout: Rollout) -> str:
    """Each node has read its files back in the call that switched them, which saves a pass over the held cluster."""
    answers = {host: rollout.results.nccl_change(host) for host in rollout.stage.hosts}
    silences = {host: answer.silence for host, answer in answers.items() if answer.silence}
    rollout.lose({host: silence.reason for host, silence in silences.items() if silence.is_lost})
    survey = Survey(silent=dict(rollout.state.lost))
    survey.findings = [finding for host in answers.keys() - silences for finding in findings_in(answers[host], host)]
    rollout.fleet.note({host: answer.facts for host, answer in answers.items()})
    rollout.save_fleet()
    errors = {host: silence.reason for host, silence in silences.items()}
    return _follow(rollout, verdict_on(rollout, survey, errors))


def verdict_on(
    rollout: Rollout, survey: Survey, errors: Mapping[str, str], measured: Iterable[Finding] = ()
) -> gate.Verdict:
    stage, lost = rollout.stage, survey.silent
    findings = [*(_fabric_findings(rollout) if stage.scope == "fabric" else survey.findings), *measured]
    # A node that was out of service already may fail the site's checks for its own reasons, and stays out either way.
    for host in (host for host in stage.hosts if host not in rollout.state.down):
        findings += findings_in(rollout.results.site_checks(host), host)
    redeclared = {host: _redeclared(rollout, host) for host in stage.hosts}
    evidence = gate.Evidence(
        changes=survey.changes,
        findings=[finding for finding in findings if finding.host not in lost],
        silent=lost,
        errors={host: message for host, message in errors.items() if host not in lost},
        redeclared=redeclared,
    )
    roles = {host: _changed_roles(rollout, host, redeclared[host]) for host in stage.hosts}
    if stage.scope == "fabric":
        roles = dict.fromkeys(roles, set().union(*roles.values()))
    return gate.judge(stage.scope, roles, evidence, _known_findings(rollout), rollout.settings.gate_ignore)


def _follow(rollout: Rollout, verdict: gate.Verdict, master: str | None = None) -> str:
    stage, closes = rollout.stage, rollout.state.limits.window_closes
    if verdict.failed and (closes is None or time.time() < closes):
        restoring.begin_after_failure(rollout, verdict.failed)
        return "failed"
    doubtful = {*verdict.failed, *verdict.unknown, *verdict.awaiting_reboot}
    # A lost node, or in the fleet-wide stage a few doubtful ones, must not keep the rest drained.
    only_lost = doubtful <= set(rollout.state.lost) and stage.scope != "fabric"
    if not doubtful or only_lost or (stage.scope == "fleet" and not restoring.is_most(rollout, verdict.failed)):
        _record_pass(rollout, [host for host in stage.hosts if host not in doubtful], master)
    if verdict.failed:
        raise Stop(
            "paused",
            f"{stage.name} failed its gate, and its window has closed, so nothing is restored yet. Run again in the"
            " next window, or now with --override-window REASON.",
            *by_reason(verdict.failed),
        )
    if verdict.unknown:
        raise Stop(
            "paused", f"The gate of {stage.name} cannot tell. Fix this and run again:", *by_reason(verdict.unknown)
        )
    if verdict.awaiting_reboot:
        hosts = fold(verdict.awaiting_reboot)
        raise Stop("paused", f"Reboot pending on {hosts}. Reboot and run again, or set rollout_allow_reboot: true.")
    rollout.say("passed its gate")
    return "passed"


def _record_pass(rollout: Rollout, hosts: list[str], master: str | None) -> None:
    stage = rollout.stage
    if stage.scope == "rack" and rollout.settings.soak:  # Before the pass, so that no crash can skip it.
        rollout.record_hosts("soaking", hosts)
    if stage.scope == "fabric":
        rollout.state.master = master
    rollout.record_hosts("canary passed" if stage.is_trial else "passed", hosts, master=master)


def _fabric_findings(rollout: Rollout) -> list[Finding]:
    """The managers are judged together with the nodes' earlier facts, which SHARP's prerequisites need."""
    elsewhere = set(rollout.plan.hosts) - set(rollout.stage.hosts)
    # Ignore drift in roles that --tags excluded: the restart can change their findings.
    left_out = tuple(f"{role}." for role in FABRIC_ROLES if role not in rollout.plan.roles)
    return [
        finding
        for finding in collect(rollout.task, rollout.plan.hosts).judged()
        if finding.host not in elsewhere and not (finding.status == "drift" and finding.check.startswith(left_out))
    ]


def _plans(rollout: Rollout, host: str) -> list[str]:
    return rollout.progress.of(host).work[rollout.stage.scope].plans


def _changed_roles(rollout: Rollout, host: str, redeclared: set[str]) -> set[str]:
    """With those that an earlier run changed, unless the inventory has other values for them by now."""
    scope = rollout.stage.scope
    earlier = {
        change.role for each in _plans(rollout, host) for change in rollout.stored_plan(each).changes(host, scope)
    }
    now = {change.role for change in rollout.plan.changes(host, scope) if rollout.stage.phase != "soak"}
    return now | (earlier - redeclared)


def _redeclared(rollout: Rollout, host: str) -> set[str]:
    earlier = [
        plan_id
        for plan_id in _plans(rollout, host)
        if rollout.stage.phase == "soak" or plan_id != rollout.state.plan_id
    ]
    if not earlier or rollout.stage.scope == "fabric":
        return set()
    plan = rollout.stored_plan(earlier[-1 if rollout.stage.phase == "soak" else 0])
    return redeclared_roles(rollout.site.of(host), plan, rollout.site)


def _known_findings(rollout: Rollout) -> set[str]:
    """What was already wrong on each host at its baseline. What an interrupted change broke is not among that."""
    baselines = {host: (_plans(rollout, host) or [str(rollout.state.plan_id)])[0] for host in rollout.stage.hosts}
    # The fabric's findings name a switch, or no host at all.
    of_others = baselines[rollout.stage.hosts[0]]
    return {
        key
        for plan_id in set(baselines.values())
        for key in rollout.stored_plan(plan_id).known_findings
        if baselines.get(json.loads(key)[0], of_others) == plan_id
    }

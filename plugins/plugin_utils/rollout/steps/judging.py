"""The gate after a change, and what follows from its verdict."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping

from ....module_utils.core.findings import Finding
from ...inventory.hostnames import by_reason, fold, hosts_by
from ...plaintext import first_few
from ...subjects.table import FABRIC_ROLES
from ...survey.results import Survey, collect, findings_in
from .. import gate
from ..context import Rollout, Stop
from ..planning.canaries import Value, proven_values, values_of
from ..planning.declared import redeclared_roles
from ..planning.failover import master_of
from ..store.journal import Event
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
    for host in set(stage.hosts) - unchecked(rollout):
        findings += findings_in(rollout.results.site_checks(host), host)
    redeclared = _redeclared(rollout)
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


def unchecked(rollout: Rollout) -> set[str]:
    """A node that was out of service already may fail the site's checks for its own reasons, and stays out either way.

    They do count where it is the only one to try a value that other nodes are to get later.
    """
    stage, plan = rollout.stage, rollout.plan
    down = {host for host in rollout.state.down if rollout.of(host).gate_commands}
    if not down:
        return down

    def values(hosts: Iterable[str]) -> set[Value]:
        return values_of(change for host in hosts for change in plan.changes(host, stage.scope))

    later = {
        host for each in plan.stages[rollout.state.stage + 1 :] if each.scope == stage.scope for host in each.hosts
    }
    on_trial = values(later - set(stage.hosts)) - values(set(stage.hosts) - down) - proven_values(rollout, plan.id, ())
    return {host for host in down if not values([host]) & on_trial}


def _follow(rollout: Rollout, verdict: gate.Verdict, master: str | None = None) -> str:
    stage = rollout.stage
    # A lost node, or in the fleet-wide stage a few that did not pass, must not keep the rest drained.
    are_few = stage.scope == "fleet" and not restoring.is_most(rollout, verdict.failed)
    if verdict.failed and not (restoring.is_late(rollout) and are_few and len(stage.hosts) > len(verdict.failed)):
        restoring.begin_after_failure(rollout, verdict.failed)
        return "failed"
    faults = {host: first_few(own, 3) for host, own in verdict.faults.items()}
    not_passed = {*verdict.failed, *verdict.unknown, *verdict.awaiting_reboot}
    if not not_passed or are_few or (not_passed <= set(rollout.state.lost) and stage.scope != "fabric"):
        _record_pass(rollout, [host for host in stage.hosts if host not in not_passed], master, faults)
    if verdict.failed:
        raise Stop("paused", f"{stage.name} failed its gate.", *by_reason(verdict.failed), restoring.TOO_LATE)
    if verdict.unknown:
        raise Stop(
            "paused",
            f"The gate of {stage.name} has an unknown result. Fix this and run again:",
            *by_reason(verdict.unknown),
        )
    if verdict.awaiting_reboot:
        hosts = fold(verdict.awaiting_reboot)
        raise Stop("paused", f"Reboot pending on {hosts}. Reboot and run again, or set rollout_allow_reboot: true.")
    rollout.say("passed its gate" + ", with faults that the gate does not count:" * bool(faults))
    for line in by_reason(faults):
        rollout.task.say(f"  {line}")
    return "passed"


def _record_pass(rollout: Rollout, hosts: list[str], master: str | None, faults: Mapping[str, str]) -> None:
    stage = rollout.stage
    if stage.scope == "rack" and rollout.settings.soak:  # Before the pass, so that no crash can skip it.
        rollout.record_hosts("soaking", hosts)
    if stage.scope == "fabric":
        rollout.state.master = master
    exempt = unchecked(rollout)
    event: Event = "canary passed" if stage.is_trial else "passed"
    for is_unchecked, alike in hosts_by({host: host in exempt for host in hosts}).items():
        # A node that someone else has drained stays so, whatever it has.
        serving = {host: faults[host] for host in alike if host in faults and host not in rollout.state.down}
        rollout.record_hosts(event, alike, master=master, unchecked=is_unchecked, faults=serving)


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


def _redeclared(rollout: Rollout) -> dict[str, set[str]]:
    stage, plan_ids = rollout.stage, {}
    for host in stage.hosts if stage.scope != "fabric" else ():
        plans = _plans(rollout, host)
        plan_ids[host] = plans[-1 if stage.phase == "soak" else 0] if plans else None
    roles: dict[str, set[str]] = {host: set() for host in stage.hosts}
    for plan_id, hosts in hosts_by(plan_ids).items():
        if plan_id and (stage.phase == "soak" or plan_id != rollout.state.plan_id):
            roles.update(redeclared_roles(rollout.stored_plan(plan_id), rollout.site, hosts))
    return roles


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

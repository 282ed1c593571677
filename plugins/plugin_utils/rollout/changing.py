"""The steps around a stage's change: the last look before it, and the gate after it."""

from __future__ import annotations

import time
from collections.abc import Mapping

from ...module_utils.core.assessment import Change
from ...module_utils.core.findings import Finding
from ..hostnames import fold
from ..survey.results import collect, findings_in
from . import gate, restoring, timing
from .context import Rollout, Stop
from .draining import has_work
from .plan import FABRIC_ROLES, in_scope
from .plan_text import by_reason
from .planning import stale_plan
from .staleness import differences
from .windows import spoken


def approve(rollout: Rollout) -> None:
    """Go ahead only if the hosts, read again after the wait, are as planned and the window still has room."""
    state, stage = rollout.state, rollout.stage
    survey = rollout.read_stage()
    if survey.silent:
        raise Stop("paused", "\n".join([f"A host was lost, so {stage.name} is unchanged.", *by_reason(survey.silent)]))
    if not rollout.dry and has_work(rollout, stage):
        timing.time_to_spare(rollout, stage)
    if state.mode == "rollback":
        restoring.begin_rollback(rollout)
        return

    pending = {host: [each for each in survey.changes[host] if each.role in rollout.plan.roles] for host in stage.hosts}
    if rollout.dry:
        state.backup_ids = {host: ["check-mode"] for host in stage.hosts}
    else:
        _refuse_stale(rollout, pending)
        _open_backups(rollout)
    changes = {host: in_scope(pending[host], stage.scope) for host in stage.hosts}
    roles = {host: sorted({change.role for change in changes[host]}) for host in stage.hosts}
    # The fabric's roles work on all subnet managers at once, and the two depend on each other.
    state.roles = dict.fromkeys(roles, rollout.plan.roles) if stage.scope == "fabric" else roles
    if rollout.settings.allow_reboot and not rollout.dry:
        state.reboot = [host for host in stage.hosts if any(change.impact == "reboot" for change in changes[host])]
        rollout.record_hosts("rebooting", state.reboot)
    if changing := [host for host in stage.hosts if changes[host]]:
        verb = "would change" if rollout.dry else "changing"
        rollout.say(
            f"{verb} {', '.join(sorted({role for each in roles.values() for role in each}))} on {fold(changing)}"
        )
    state.next = "change"


def judge(rollout: Rollout) -> None:
    state, stage = rollout.state, rollout.stage
    if rollout.dry:
        if errors := rollout.errors("__rollout_change_error"):
            raise Stop("failed", "\n".join(by_reason(errors)))
        state.next = "release"
        return
    benchmarked = state.next == "benchmark"
    verdict = _verdict(rollout, benchmarked)
    if verdict.failed:
        rollout.record_hosts("gate failed", verdict.failed, "; ".join(by_reason(verdict.failed)))
        restoring.begin_after_failure(rollout, verdict.failed)
    elif not verdict.passed:
        _pause(rollout, verdict)
    elif rollout.settings.gate_benchmarks and stage.scope == "rack" and not benchmarked:
        rollout.say("running benchmarks")
        state.next = "benchmark"
    else:
        soaks = rollout.settings.soak and stage.scope == "rack"
        if stage.scope == "rack":  # Before the pass, so that no crash can skip it.
            rollout.record_hosts("soaking" if soaks else "soaked", stage.hosts if soaks else _soaking(rollout))
        rollout.record_hosts("canary passed" if stage.phase == "canary" else "passed", stage.hosts)
        rollout.say("passed its gate")
        state.next = "soak" if soaks else "release"


def soak(rollout: Rollout) -> None:
    rollout.say(f"in service, soaking for {spoken(rollout.settings.soak)}")
    time.sleep(rollout.settings.soak)


def judge_soak(rollout: Rollout) -> None:
    """Jobs may be running there by now, so a rack that goes wrong here is drained, and undone only by a person."""
    verdict, name = _verdict(rollout, benchmarked=False), rollout.stage.name
    if verdict.failed:
        rollout.hold({host: f"failed after its soak: {why}" for host, why in verdict.failed.items()})
        advice = "`railwright rollback` undoes it."
        raise Stop("failed", "\n".join([f"{name} failed after its soak. {advice}", *by_reason(verdict.failed)]))
    if verdict.unknown:
        raise Stop("paused", "\n".join([f"{name} could not be judged after its soak.", *by_reason(verdict.unknown)]))
    rollout.record_hosts("soaked", rollout.stage.hosts)
    rollout.say("still right after its soak")


def _soaking(rollout: Rollout) -> list[str]:
    return [host for host in rollout.journal.soaking("rack") if host in rollout.stage.hosts]


def _refuse_stale(rollout: Rollout, pending: Mapping[str, list[Change]]) -> None:
    scope, stale = rollout.stage.scope, {}
    begun = rollout.journal.open_changes(scope)
    for host, changes in pending.items():
        # The fleet-wide stage writes whole NCCL files, so any other change to them would slip in undrained.
        extra = [change for change in in_scope(changes, "rack") if change.role == "nccl" and scope == "fleet"]
        found = differences(rollout.plan.changes(host, scope), in_scope(changes, scope) + extra, begun=host in begun)
        if found:
            stale[host] = found[0]
    if stale:
        raise stale_plan(rollout.plan, stale)


def _open_backups(rollout: Rollout) -> None:
    """A host that an earlier run left half done keeps its backup, so that undoing goes back to before that run."""
    journal, stage = rollout.journal, rollout.stage
    earlier = journal.open_changes(stage.scope)
    new = f"{journal.id}.{len(journal.entries)}"
    ids = {host: str(earlier[host].backup_id) if host in earlier else new for host in stage.hosts}
    for backup_id in dict.fromkeys(ids.values()):
        rollout.record_hosts("changing", [host for host in ids if ids[host] == backup_id], backup_id=backup_id)
    rollout.state.backup_ids = {host: [backup_id] for host, backup_id in ids.items()}


def _verdict(rollout: Rollout, benchmarked: bool) -> gate.Verdict:
    stage, survey = rollout.stage, rollout.read_stage()
    findings = _fabric_findings(rollout) if stage.scope == "fabric" else survey.findings
    errors = rollout.errors("__rollout_change_error")
    for host in stage.hosts:
        results = rollout.task.results(host)
        # A node that was out of service already may fail them for its own reasons, and stays out either way.
        if host not in rollout.state.down:
            findings += findings_in(results.get("__rollout_site_checks") or {"skipped": True}, host)
        if benchmarked and host == stage.hosts[0]:
            findings += findings_in(results.get("__validate_gate") or {"msg": "The benchmarks did not run."}, None)
    reading = gate.Reading(
        changes=survey.changes,
        findings=[finding for finding in findings if finding.host not in survey.silent],
        silent=survey.silent,
        errors={host: message for host, message in errors.items() if host not in survey.silent},
    )
    known = set(rollout.plan.known_findings)
    return gate.judge(stage.scope, _changed_roles(rollout), reading, known, rollout.settings.gate_ignore)


def _fabric_findings(rollout: Rollout) -> list[Finding]:
    """The managers are judged together with the nodes' earlier facts, which SHARP's prerequisites need."""
    elsewhere = set(rollout.plan.hosts) - set(rollout.stage.hosts)
    # A restart changes how a role that --tags left out is adrift, and that is not this run's to mend.
    left_out = tuple(f"{role}." for role in FABRIC_ROLES if role not in rollout.plan.roles)
    return [
        finding
        for finding in collect(rollout.task, rollout.plan.hosts).judged()
        if finding.host not in elsewhere and not (finding.status == "drift" and finding.check.startswith(left_out))
    ]


def _changed_roles(rollout: Rollout) -> dict[str, set[str]]:
    """With the roles that an interrupted run had changed, and not judged."""
    stage, earlier = rollout.stage, rollout.journal.open_changes(rollout.stage.scope)
    plans = [rollout.plan, *rollout.plans(earlier[host] for host in stage.hosts if host in earlier).values()]
    roles = {
        host: {change.role for plan in plans for change in plan.changes(host, stage.scope)} & set(rollout.plan.roles)
        for host in stage.hosts
    }
    return dict.fromkeys(roles, set().union(*roles.values())) if stage.scope == "fabric" else roles


def _pause(rollout: Rollout, verdict: gate.Verdict) -> None:
    stage = rollout.stage
    if stage.scope == "fleet":  # One doubtful node must not keep the whole cluster drained.
        rollout.record_hosts("passed", [host for host in stage.hosts if host not in verdict.unknown])
    if verdict.unknown:
        lines = [f"The gate of {stage.name} cannot tell. Mend this and run again:", *by_reason(verdict.unknown)]
        raise Stop("paused", "\n".join(lines))
    raise Stop(
        "paused",
        f"Reboot pending on {fold(verdict.awaiting_reboot)}. Reboot and run again, or set rollout_allow_reboot: true.",
    )

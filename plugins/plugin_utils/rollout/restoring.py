"""Putting a stage back as it was, after a failed gate or in a rollback, and confirming that."""

from __future__ import annotations

from collections.abc import Mapping

from ..hostnames import fold
from ..run_state import Outcome
from ..survey.results import Survey
from .context import Rollout, Stop
from .journal import Entry
from .plan import Scope, in_scope
from .plan_text import by_reason
from .planning import SCOPES
from .staleness import shown


def begin_after_failure(rollout: Rollout, failed: Mapping[str, str]) -> None:
    state, stage = rollout.state, rollout.stage
    rollout.say("failed its gate; restoring")
    # What fails most of the fleet at once is the setting or the check, and no reason to idle the cluster.
    if stage.scope == "rack" or len(failed) <= max(1, len(stage.hosts) // 2):
        rollout.hold({host: f"failed its gate: {why}" for host, why in failed.items()})
    state.outcome = Outcome("failed", "\n".join([f"{stage.name} failed its gate.", *by_reason(failed)]))
    rollout.record_hosts("restoring", stage.hosts)
    state.next = "restore"


def begin_rollback(rollout: Rollout) -> None:
    state, stage = rollout.state, rollout.stage
    standing = _standing(rollout)
    state.backup_ids = {host: [str(entry.backup_id) for entry in standing[host]] for host in stage.hosts}
    rollout.say(f"{'would restore' if rollout.dry else 'restoring'} {fold(stage.hosts)}")
    if not rollout.dry:
        rollout.record_hosts("restoring", stage.hosts)
    state.next = "restore"


def confirm(rollout: Rollout) -> None:
    state, stage, survey = rollout.state, rollout.stage, rollout.read_stage()
    state.next = "release"
    unrestored = {**_unconfirmed(rollout), **rollout.errors("__rollout_restore_error"), **survey.silent}
    if rollout.dry:
        return
    if state.mode == "apply":
        unrestored = {**_not_as_before(rollout, survey), **unrestored}
    elif stage.scope != "fabric":
        unrestored = {**_lost_backups(rollout), **unrestored}
    restored = [host for host in stage.hosts if host not in unrestored]
    reasons = _reasons_to_hold(rollout, survey) | {host: f"not restored: {why}" for host, why in unrestored.items()}
    holding = rollout.journal.to_hold()
    rollout.hold({host: reasons[host] for host in stage.hosts if host in reasons and host not in holding})
    _record_restored(rollout, restored)
    if not unrestored:
        rollout.say("restored, and confirmed")

    lines = [state.outcome.message] if state.outcome else []
    if unrestored:
        lines += ["Not restored, or not confirmed:", *by_reason(unrestored)]
    elif state.outcome:
        lines.append("It is restored as it was. Later stages were not begun.")
    if lines:
        state.outcome = None
        raise Stop("failed", "\n".join(lines))


def _standing(rollout: Rollout) -> dict[str, list[Entry]]:
    """Each host's changes to undo, newest first. Fleet-wide ones that are left lie on top of the rack's."""
    stage, journal = rollout.stage, rollout.journal
    scopes: tuple[Scope, ...] = ("fleet", "rack") if stage.scope == "rack" else (stage.scope,)
    backups = [journal.backups(scope) for scope in scopes]
    entries = {host: [entry for each in backups for entry in each.get(host, [])] for host in stage.hosts}
    return {host: sorted(found, key=journal.entries.index, reverse=True) for host, found in entries.items()}


def _unconfirmed(rollout: Rollout) -> dict[str, str]:
    """Nodes whose restore gave no answer, though they may have answered since."""
    if rollout.stage.scope == "fabric":
        return {}
    results = {host: rollout.task.results(host).get("__rollout_restored") or {} for host in rollout.stage.hosts}
    return {
        host: str(result.get("msg") or "The restore gave no answer.")
        for host, result in results.items()
        if list(result.get("restored", ["?"])) != rollout.state.backup_ids[host]
    }


def _not_as_before(rollout: Rollout, survey: Survey) -> dict[str, str]:
    """Read afresh, every planned change must be pending again, from the same old value."""
    scope, opened = rollout.stage.scope, rollout.journal.open_changes(rollout.stage.scope)
    plans = rollout.plans(opened.values())
    reasons = {}
    for host in rollout.stage.hosts:
        now = {(change.role, change.target): change.before for change in in_scope(survey.changes[host], scope)}
        for change in plans[opened[host].plan].changes(host, scope):
            # A daemon that was stopped, or had an old file loaded, is not put back into that state.
            if scope != "fabric" and (found := now.get((change.role, change.target), change.after)) != change.before:
                reasons[host] = f"{change.role} {change.target} is {shown(found)}, and was {shown(change.before)}"
    return reasons


def _lost_backups(rollout: Rollout) -> dict[str, str]:
    """A change that passed its gate must have left a backup. A reinstalled node has none, and nothing was undone."""
    standing = _standing(rollout)
    plans = rollout.plans(entry for entries in standing.values() for entry in entries)
    unfinished = {scope: rollout.journal.open_changes(scope) for scope in SCOPES}
    lost = {}
    for host, entries in standing.items():
        absent = (rollout.task.results(host).get("__rollout_restored") or {}).get("absent", [])
        for entry in (each for each in entries if each.backup_id in absent):
            scope = entry.scope or rollout.stage.scope
            wrote = any(change.impact != "reboot" for change in plans[entry.plan].changes(host, scope))
            if wrote and host not in unfinished[scope]:
                lost[host] = f"its backup {entry.backup_id} is gone"
    return lost


def _reasons_to_hold(rollout: Rollout, survey: Survey) -> dict[str, str]:
    """Why a node that is rolled back may not take jobs yet."""
    if rollout.stage.scope != "rack" or rollout.state.mode != "rollback":
        return {}
    reasons, fleet = {}, rollout.journal.backups("fleet")
    if set(fleet) - set(rollout.plan.hosts) - set(rollout.plan.skipped) and not rollout.settings.allow_disagreement:
        reasons = dict.fromkeys(fleet, "rolled back; fleet-wide NCCL settings differ from other racks")
    for host in rollout.stage.hosts:
        # The reboot is still pending only if it never happened, by the rollout or by hand.
        planned, pending = rollout.plan.changes(host, "rack"), survey.changes[host]
        if any(each.impact == "reboot" for each in planned) and all(each.impact != "reboot" for each in pending):
            reasons[host] = "restored, but runs the new kernel options until a reboot"
    return reasons


def _record_restored(rollout: Rollout, hosts: list[str]) -> None:
    by_backup: dict[tuple[Scope, str | None], list[str]] = {}
    for host, entries in _standing(rollout).items():
        undone = [each for each in entries if host in hosts and each.backup_id in rollout.state.backup_ids[host]]
        keys = {(each.scope or rollout.stage.scope, each.backup_id) for each in undone}
        # A host with nothing to undo in this stage's scope still needs its "restoring" answered.
        if host in hosts and all(scope != rollout.stage.scope for scope, _ in keys):
            keys.add((rollout.stage.scope, None))
        for key in keys:
            by_backup.setdefault(key, []).append(host)
    for (scope, backup_id), names in by_backup.items():
        rollout.record_hosts("restored", names, backup_id=backup_id, scope=scope)

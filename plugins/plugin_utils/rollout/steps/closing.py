"""The last steps of a run: what the journal, the webhook and the operator are told."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ... import records
from ...bridge.run_state import Outcome
from ...inventory.hostnames import by_reason, fold
from ...plaintext import counted
from ..context import Rollout, Stop
from ..progress import Progress
from ..store.journal import Event
from ..store.plan import SCOPES
from .accounting import left_lines
from .notice import notify


def abort(rollout: Rollout) -> None:
    """A task has failed that no step was to judge."""
    raise Stop("failed", f"Ansible stopped the stage: {rollout.task.arguments['message']}")


def close(rollout: Rollout) -> None:
    state = rollout.state
    state.outcome = outcome = state.outcome or _completed(rollout)
    event = _last_event(rollout, outcome)
    abandoned = any(node.is_abandoned for node in state.left_nodes.values())
    if outcome.status == "done" and abandoned and not state.plan_only:
        outcome.status = "paused"
        outcome.message = "This run has nothing left to do, but another rollout has left nodes drained."
    if state.rollout_id is not None:
        message = _with_left_nodes(rollout, outcome).message
        try:
            rollout.record(event, message)
        finally:
            notify(rollout, event, message)


def verdict(rollout: Rollout) -> dict[str, Any]:
    outcome = _with_left_nodes(
        rollout, rollout.state.outcome or Outcome("failed", "The rollout did not reach its end.")
    )
    rollout.task.show(outcome.message)
    return {
        "failed": outcome.status != "done",
        "msg": f"{outcome.status.capitalize()}: {outcome.message}",
        "railwright_outcome": records.dump(outcome),
        "railwright_awaited": records.dump(rollout.state.awaited),
        "railwright_rollout": rollout.state.rollout_id,
        "railwright_abandoned": any(node.is_abandoned for node in rollout.state.left_nodes.values()),
    }


def _with_left_nodes(rollout: Rollout, outcome: Outcome) -> Outcome:
    return replace(outcome, message="\n".join(filter(None, [outcome.message, *left_lines(rollout.state)])))


def _completed(rollout: Rollout) -> Outcome:
    state, plan = rollout.state, rollout.plan
    if state.plan_only:
        return Outcome("done", "")
    if state.stage + 1 != len(plan.stages):
        return Outcome(
            "failed",
            f"Only {state.stage + 1} of {counted(len(plan.stages), 'stage')} ran. See why with: railwright status",
        )
    if state.unrestored:
        lines = ["These hosts are not restored:", *by_reason(state.unrestored)]
        may_retry = set(state.unrestored) - set(state.without_backups)
        advice = plan.put_off or ["Fix that, and run `railwright rollback` again."] * bool(may_retry)
        return Outcome("failed", "\n".join([*lines, *advice]))
    if not rollout.dry and (waiting := _awaiting_gate(rollout)):
        line = f"{fold(waiting)} were changed but have not passed a gate. Run again without --limit and --tags."
        return Outcome("paused", "\n".join([line, *plan.put_off]))
    lines = [_headline(rollout), *plan.put_off, *(f"Skipped {line}" for line in by_reason(plan.skipped))]
    lines += _standing_faults(rollout) if state.rollout_id and not rollout.is_undoing else []
    if state.unreadable:
        return Outcome("unknown", "\n".join([*lines, "But some settings could not be read:", *state.unreadable]))
    return Outcome("done", "\n".join(lines))


def _headline(rollout: Rollout) -> str:
    name, state = rollout.state.rollout_id, rollout.state
    if rollout.dry or not name:
        return "Nothing was changed."
    if rollout.is_undoing:
        changed = Progress(rollout.journal).changed()  # With hosts that have left the inventory.
        return f"Rollout {name} is {f'partly undone. {fold(changed)} keep its changes' if changed else 'undone'}."
    if rollout.plan.put_off or state.unreadable:
        return f"Rollout {name} has work left for a later run."
    return f"Rollout {name} is complete{' on the hosts that answered' * bool(rollout.plan.skipped)}."


def _standing_faults(rollout: Rollout) -> list[str]:
    """The fleet-wide stage reads only NCCL's files, so each kind of stage has its own last word on a host."""
    passes = (entry for entry in rollout.journal.entries if entry.event in ("passed", "canary passed"))
    latest = {(host, entry.scope): entry.faults.get(host) for entry in passes for host in entry.hosts}
    told: dict[str, str] = {}
    for (host, _), faults in latest.items():
        if faults and (progress := rollout.progress.of(host)).hold is None:
            verb = "resumed" if progress.service == "resumed" else "left"
            told.setdefault(host, f"{verb} with a fault that a rollout cannot fix. {faults}")
    return by_reason(told)


def _awaiting_gate(rollout: Rollout) -> set[str]:
    """Hosts that an earlier run left unfinished, and that --limit, --tags or a saved plan kept out of this one."""
    progress = rollout.progress
    unfinished = {
        host
        for scope in SCOPES
        for host, work in progress.work(scope).items()
        if work.is_unjudged or (work.is_unfinished and not rollout.is_undoing)
    }
    given_up = ({*rollout.plan.skipped, *progress.held} & set(rollout.gpu_nodes)) - progress.unfinished("fabric")
    return (unfinished - given_up) | progress.drained


def _last_event(rollout: Rollout, outcome: Outcome) -> Event:
    if outcome.status not in ("done", "unknown"):
        # While it has nodes drained or reserved, a rollout stays open, so that the next run puts them back.
        has_nodes = rollout.progress.drained or rollout.progress.has_reservations
        return "failed" if outcome.status == "failed" and not has_nodes else "paused"
    if not rollout.is_undoing:
        return "finished"
    return "partly rolled back" if rollout.progress.changed() else "rolled back"

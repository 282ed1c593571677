"""The last steps of a run: what the journal, the webhook and the operator are told."""

from __future__ import annotations

from typing import Any

from .. import records
from ..hostnames import fold
from ..plaintext import counted
from ..run_state import Outcome
from .context import Rollout
from .journal import Event
from .notice import notify
from .plan_text import by_reason
from .planning import SCOPES


def close(rollout: Rollout) -> None:
    state = rollout.state
    reached_the_end = state.outcome is None
    state.outcome = outcome = state.outcome or _completed(rollout)
    if state.rollout_id is None:
        return
    if reached_the_end:
        # A node that died half changed must not keep the rollout open for ever, nor come back into service unseen.
        lost = [host for host in rollout.journal.drained() if host in rollout.plan.skipped]
        rollout.record_hosts("held", lost, "lost during the rollout")
    event = _last_event(rollout, outcome)
    if event == "paused" and outcome.status in ("done", "unknown"):
        outcome.status = "paused"
        hosts = fold(_owed(rollout))
        outcome.message = f"This part is done, but {hosts} have yet to be judged. Run again with them, and all roles."
    if drained := rollout.journal.drained():
        outcome.message += f"\nStill drained by this rollout: {fold(drained)}."
    if held := rollout.journal.held():
        outcome.message += f"\nOut of service until a person resumes them: {fold(held)}."
    rollout.record(event, outcome.message)
    notify(rollout, event, outcome.message)


def verdict(rollout: Rollout) -> dict[str, Any]:
    outcome = rollout.state.outcome or Outcome("failed", "The rollout did not reach its end.")
    rollout.task.show(outcome.message)
    return {
        "failed": outcome.status != "done",
        "msg": f"{outcome.status.capitalize()}: {outcome.message}",
        "railwright_outcome": records.dump(outcome),
        "railwright_rollout": rollout.state.rollout_id,
    }


def _completed(rollout: Rollout) -> Outcome:
    state, plan = rollout.state, rollout.plan
    if state.plan_only:
        return Outcome("done", "")
    if state.stage + 1 != len(plan.stages):
        return Outcome("failed", f"Only {state.stage + 1} of {counted(len(plan.stages), 'stage')} ran. Run again.")
    if rollout.dry or not plan.stages:
        lines = ["Nothing was changed."]
    else:
        lines = [f"Rollout {state.rollout_id} {'is complete' if state.mode == 'apply' else 'is undone'}."]
    lines += [f"Skipped {line}" for line in by_reason(plan.skipped)]
    if state.mode == "rollback" and plan.skipped:
        return Outcome("failed", "\n".join([*lines[1:], "Those hosts are not restored. Run again when they are back."]))
    if state.doubts:
        return Outcome("unknown", "\n".join([*lines, "But some settings could not be read:", *state.doubts]))
    return Outcome("done", "\n".join(lines))


def _owed(rollout: Rollout) -> set[str]:
    """Hosts that an earlier run left unfinished, and that --limit, --tags or a saved plan kept out of this one."""
    journal = rollout.journal
    nodes = (journal.owed("rack") | journal.owed("fleet")) - set(rollout.plan.skipped) - set(journal.held())
    return nodes | journal.owed("fabric")


def _last_event(rollout: Rollout, outcome: Outcome) -> Event:
    journal = rollout.journal
    if outcome.status not in ("done", "unknown"):
        # While it has nodes drained, a rollout stays open, so that the next run puts them back.
        return "failed" if outcome.status == "failed" and not journal.drained() else "paused"
    if _owed(rollout):
        return "paused"
    if rollout.state.mode == "apply":
        return "finished"
    return "partly rolled back" if any(journal.backups(scope) for scope in SCOPES) else "rolled back"

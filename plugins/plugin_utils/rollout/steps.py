"""The steps that the rollout role asks for by name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...module_utils.core.errors import InputError, RailwrightError
from ..run_state import Outcome
from ..task import Task
from . import changing, closing, draining, lock, opening, overview, restoring
from .context import Rollout, Stop

Step = Callable[[Rollout], dict[str, Any] | None]

# These never fail their task. What stops one is kept as the outcome, so that the playbook can still resume
# nodes, write the journal and release the lock before it fails.
GUARDED: dict[str, Step] = {
    "lock": lock.take,
    "plan": opening.make_plan,
    "enter": draining.enter,
    "confirm_lock": lock.confirm,
    "drain": draining.drain,
    "approve": changing.approve,
    "gate": changing.judge,
    "confirm_restored": restoring.confirm,
    "release": draining.release,
    "soak": changing.soak,
    "gate_after_soak": changing.judge_soak,
    "close": closing.close,
    "unlock": lock.release,
}
PLAIN: dict[str, Step] = {
    "prepare": opening.prepare,
    "verdict": closing.verdict,
    "windows": overview.windows,
    "find_lock": overview.find_lock,
    "read_lock": overview.read_lock,
    "locks": overview.locks,
    "status": overview.status,
}


def take_step(task: Task) -> dict[str, Any]:
    name, rollout, result = task.arguments["step"], Rollout(task), None
    if name in PLAIN:
        result = PLAIN[name](rollout)
    else:
        try:
            result = GUARDED[name](rollout)
        except Stop as stop:
            _stop(rollout, stop.outcome)
        except RailwrightError as error:
            _stop(rollout, Outcome("refused" if isinstance(error, InputError) else "failed", str(error)))
    rollout.state.save(task.directory)
    return result or {}


def _stop(rollout: Rollout, outcome: Outcome) -> None:
    earlier = rollout.state.outcome
    if earlier and earlier.status != "done":  # The first reason decides the exit code; the second is told as well.
        earlier.message += f"\n{outcome.message}"
    else:
        rollout.state.outcome = outcome
    rollout.state.next = "release"

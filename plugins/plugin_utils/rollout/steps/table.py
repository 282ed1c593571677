"""The steps that the rollout role asks for by name."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import Any

from ....module_utils.core.errors import InputError, RailwrightError
from ...bridge.run_state import Outcome
from ...bridge.task import Task, UnreachableError
from .. import machine
from ..admission import steps as admission
from ..context import Rollout, Stop
from . import (
    accounting,
    approving,
    closing,
    draining,
    gathering,
    judging,
    lock,
    opening,
    overview,
    releasing,
    reserving,
    restoring,
    soaking,
    switching,
    watching,
)

Step = Callable[[Rollout], dict[str, Any] | None]

# The step that ends each state of the machine, and gives the event.
OF_STATES: dict[str, Callable[[Rollout], str]] = {
    machine.IDLE: draining.enter,
    "admit": draining.admit,
    "drain": draining.drain,
    "approve": approving.approve,
    "change": judging.judge_change,
    "benchmark": judging.judge_benchmarks,
    "prepare": switching.confirm_prepared,
    "hold": switching.hold_jobs,
    "switch": judging.judge_switch,
    "restore": restoring.confirm,
    "release": releasing.release_stage,
    "soak": soaking.judge_soak,
}
# These are left out once the run has stopped.
UNTIL_STOPPED: dict[str, Step] = {
    "begin": opening.begin,
    "lock": lock.take,
    "ask": opening.ask,
    "find_master": watching.find_master,
    "plan": opening.make_plan,
    "reserve": reserving.reserve,
    "gather": gathering.gather,
    "confirm_lock": lock.confirm,
    "watch_master": watching.watch_master,
    "wait": soaking.wait,
    "look": overview.look,
    "abort": closing.abort,
    **admission.UNTIL_STOPPED,
}
AT_THE_END: dict[str, Step] = {
    "release_all": releasing.release_all,
    "unreserve": reserving.settle,
    "account": accounting.account,
    "close": closing.close,
    "unlock": lock.release,
    **admission.AT_THE_END,
}
# Only these may fail their task. What stops any other is kept as the outcome, so that the playbook can still resume
# nodes, write the journal and release the lock before it fails.
UNGUARDED: dict[str, Step] = {
    "verdict": closing.verdict,
    "windows": overview.windows,
    "find_hosts": overview.find_hosts,
    "read_lock": overview.read_lock,
    "locks": overview.locks,
    "status": overview.status,
}


def take_step(task: Task) -> dict[str, Any]:
    name, rollout, result = task.arguments["step"], Rollout(task), None
    if name in UNGUARDED:
        result = UNGUARDED[name](rollout)
    elif name in AT_THE_END or rollout.state.next != machine.STOP:
        try:
            result = _take(name, rollout)
        except Exception as error:  # noqa: BLE001  (whatever it is, nodes must be accounted for)
            _stop(rollout, error)
    rollout.state.save(task.directory)
    return result or {}


def _take(name: str, rollout: Rollout) -> dict[str, Any] | None:
    state = rollout.state
    try:
        if name not in OF_STATES:
            return {**UNTIL_STOPPED, **AT_THE_END}[name](rollout)
        if name != state.next:
            raise RuntimeError(f"the playbook took the step {name} in the state {state.next}")
        machine.advance(state, OF_STATES[name](rollout))
    except UnreachableError:
        # The task goes through the hosts on which the scheduler can be asked, and takes the step again on the next.
        if rollout.task.arguments.get("scheduler_host") not in state.scheduler_hosts[:-1]:
            raise
        state.unreachable.append(state.scheduler_host)
        state.scheduler_hosts = state.scheduler_hosts[state.scheduler_hosts.index(state.scheduler_host) + 1 :]
        state.scheduler_host = state.scheduler_hosts[0]
    return None


def _stop(rollout: Rollout, error: Exception) -> None:
    state = rollout.state
    if isinstance(error, Stop):
        outcome = error.outcome
    elif isinstance(error, RailwrightError):
        # "Refused" promises that nothing has changed.
        outcome = Outcome("refused" if isinstance(error, InputError) and not state.plan_id else "failed", str(error))
    else:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{place.filename.rpartition('/plugins/')[2]}, line {place.lineno}"
        outcome = Outcome("failed", f"Railwright has a bug: {type(error).__name__} in {where}: {error}. Report it.")
    if state.failure:
        outcome, state.failure = Outcome("failed", f"{state.failure}\n{outcome.message}"), None
    if not state.outcome or state.outcome.status == "done":
        state.outcome, state.awaited = outcome, error.awaited if isinstance(error, Stop) else None
    elif outcome.message not in state.outcome.message:  # The first reason decides the exit code.
        state.outcome.message += f"\n{outcome.message}"
    state.has_nodes_left = False
    machine.advance(state, machine.STOPPED)

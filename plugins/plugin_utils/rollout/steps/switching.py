"""The fleet-wide stage, which alone can idle a whole cluster. Jobs are held only once every node is ready."""

from __future__ import annotations

from ...inventory.hostnames import by_reason
from ..context import Rollout, Stop
from . import approving, restoring
from .draining import require_window, take_out_of_service


def confirm_prepared(rollout: Rollout) -> str:
    answers = {host: rollout.results.nccl_change(host) for host in rollout.stage.hosts}
    if silences := {host: answer.silence for host, answer in answers.items() if answer.silence}:
        rollout.lose({host: silence.reason for host, silence in silences.items() if silence.is_lost})
        raise Stop(
            "paused" if len(rollout.state.lost) == len(silences) else "failed",
            "The new files could not be prepared on every node, so none was switched and no job was held.",
            *by_reason({host: silence.reason for host, silence in silences.items()}),
        )
    pending = {host: answer.changes for host, answer in answers.items()}
    approving.refuse_if_stale(rollout, pending, {host: {each.target for each in pending[host]} for host in pending})
    return "prepared"


def hold_jobs(rollout: Rollout) -> str:
    if not rollout.dry:
        nodes = rollout.scheduler.states(rollout.gpu_nodes, jobs=False)
        require_window(rollout, nodes)
        take_out_of_service(rollout, nodes)
    if rollout.is_undoing:
        restoring.begin(rollout)
        return "to undo"
    approving.begin_change(rollout)
    return "to switch"

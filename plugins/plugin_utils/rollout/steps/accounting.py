"""The nodes that any rollout has left out of service, and the way to release each."""

from __future__ import annotations

from collections.abc import Mapping

from ....module_utils.core.errors import HostError
from ....module_utils.core.findings import Finding, Status
from ....module_utils.rollout import checks
from ....module_utils.rollout.schedulers import APPENDED
from ...bridge.run_state import LeftNode, RunState
from ...bridge.task import UnreachableError
from ...inventory.hostnames import fold, hosts_by
from ...schedulers.scheduler import MAINTENANCE, parse_reason
from ..context import Rollout
from ..progress import HostProgress, Progress
from ..store.journal import Journal


def account(rollout: Rollout) -> None:
    """Slurm's reasons tell of every rollout, whoever ran it. For other schedulers only the journals can."""
    state = rollout.state
    if not rollout.settings.has_scheduler:
        return
    journals = {journal.id: journal for journal in rollout.store.recent()}
    is_slurm, state.scheduler_error = rollout.settings.scheduler == "slurm", None
    recorded = _recorded(journals, rollout.scheduler.can_tell_service and not is_slurm)
    try:
        nodes = rollout.scheduler.states(
            set(rollout.gpu_nodes) & set(rollout.gpu_nodes if is_slurm else recorded), jobs=False
        )
    except HostError as error:
        if isinstance(error, UnreachableError) and len(state.scheduler_hosts) > 1:
            raise
        nodes, state.scheduler_error = {}, str(error)
    if is_slurm and not state.scheduler_error:
        state.other_gpu_nodes = dict(rollout.scheduler.other_gpu_nodes)
        reasons = {host: found for host, node in nodes.items() if (found := parse_reason(node.reason))}
    else:
        can_tell = rollout.scheduler.can_tell_service and not state.scheduler_error
        reasons = {
            host: why for host, why in recorded.items() if not (can_tell and host in nodes and nodes[host].in_service)
        }
    reasons = {host: why for host, why in reasons.items() if host in rollout.members}
    state.left_nodes = {}
    for (name, why), hosts in hosts_by(reasons).items():
        progress = Progress(journals.get(name) or Journal(id=name))
        for host in hosts:
            state.left_nodes[host] = _left(
                rollout, nodes[host].name if host in nodes else host, name, why, progress.of(host)
            )


def left_lines(state: RunState) -> list[str]:
    lines = []
    for (name, reason, advice), hosts in hosts_by(
        {host: _kind(node) for host, node in state.left_nodes.items()}
    ).items():
        what = f"held out of service by rollout {name} ({reason})" if reason else f"drained by rollout {name}"
        lines.append(f"{fold(hosts)}: {what}. {_advice(state, advice, hosts)}")
    if state.scheduler_error:
        lines.append(
            f"The scheduler could not be asked which nodes a rollout has left drained: {state.scheduler_error}"
        )
    return lines


def left_findings(state: RunState, hosts: list[str], is_running: bool) -> list[Finding]:
    """For drift. A node that waits for a rollout which nobody is running is idle for no reason."""
    if state.scheduler_error:
        return [checks.DRAINED("unknown", f"The scheduler could not be asked: {state.scheduler_error}")]
    findings = []
    left = {host: _kind(state.left_nodes[host]) for host in hosts if host in state.left_nodes}
    for (name, reason, advice), alike in hosts_by(left).items():
        if reason:
            message = f"Rollout {name} holds the node out of service: {reason}"
        else:
            message = f"Rollout {name} has the node drained{', and is running' if is_running else ' and has stopped'}."
        fix = "Wait for it to end." if is_running and not reason else _advice(state, advice, alike)
        status: Status = "advice" if reason or is_running else "fault"
        findings += [checks.DRAINED(status, message, subject=name, fix=fix, host=host) for host in alike]
    return findings


def _kind(node: LeftNode) -> tuple[str, str | None, str]:
    return node.rollout, node.reason, node.advice


def _advice(state: RunState, advice: str, hosts: list[str]) -> str:
    return advice.replace("{nodes}", fold(state.left_nodes[host].scheduler_name for host in hosts))


def _recorded(journals: Mapping[str, Journal], can_tell: bool) -> dict[str, tuple[str, str]]:
    """The journals are newest first. Unless the scheduler `can_tell`, an old one's nodes are taken to be resumed."""
    reasons: dict[str, tuple[str, str]] = {}
    for place, journal in enumerate(journals.values()):
        progress = Progress(journal)
        own = {
            **dict.fromkeys(progress.drained, MAINTENANCE),
            **{host: hold.reason for host, hold in progress.held.items()},
        }
        if can_tell or place == 0 or journal.unfinished:
            reasons = {**{host: (journal.id, why) for host, why in own.items()}, **reasons}
    return reasons


def _left(rollout: Rollout, known_as: str, name: str, why: str, progress: HostProgress) -> LeftNode:
    resume = rollout.scheduler.resume_command
    if not why.startswith(MAINTENANCE) or APPENDED in why:
        return LeftNode(name, why, f"Once it is fixed, resume it: {resume}", known_as)
    if progress.service == "drained":
        command = f"railwright rollback {name}" if progress.is_being_undone else "railwright apply"
        return LeftNode(name, None, f"To finish the work and resume them: {command}", known_as)
    advice = (
        f"That rollout has no open journal in {rollout.store.directory}. Finish it with its own"
        f" rollout_state_dir, or check the nodes with `railwright drift` and then resume them: {resume}"
    )
    return LeftNode(name, None, advice, known_as, is_abandoned=True)

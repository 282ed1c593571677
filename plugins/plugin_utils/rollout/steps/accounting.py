"""The nodes that any rollout has left out of service, and the way to release each."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Mapping, Sequence

from ....module_utils.core.errors import HostError
from ....module_utils.core.findings import Finding, Status
from ....module_utils.rollout import checks
from ....module_utils.rollout.reservations import Reservation
from ....module_utils.rollout.schedulers import APPENDED
from ...bridge.run_state import LeftNode, RunState
from ...bridge.task import UnreachableError
from ...inventory.hostnames import fold, hosts_by
from ...schedulers.scheduler import MAINTENANCE, Listing, parse_reason
from ..context import Rollout
from ..progress import HostProgress, Progress
from ..store.journal import Journal
from ..windows.schedule import utc_time


def account(rollout: Rollout) -> None:
    """Slurm's and Kubernetes's reasons tell of every rollout, whoever ran it. Elsewhere only the journals can."""
    state, scheduler, drainable = rollout.state, rollout.scheduler, rollout.scheduler.drainable
    if not drainable:
        return
    journals = {journal.id: journal for journal in rollout.store.recent()}
    with_reasons, state.scheduler_error = scheduler.hosts_where(lambda each: each.gives_reasons), None
    recorded = _recorded(journals, scheduler.hosts_where(lambda each: each.can_tell_service) - with_reasons)
    recorded = {host: why for host, why in recorded.items() if host in drainable}
    try:
        listing = scheduler.listing(with_reasons | set(recorded), "reservations", *["topology"] * (not state.holder))
    except HostError as error:
        if isinstance(error, UnreachableError) and len(state.scheduler_hosts) > 1:
            raise
        listing, state.scheduler_error, with_reasons = Listing(), str(error), set()
    nodes, state.other_gpu_nodes = listing.nodes, listing.other_gpu_nodes
    serving = {host for host, node in nodes.items() if node.in_service and scheduler.can_tell_service(host)}
    reasons = {host: why for host, why in recorded.items() if host not in with_reasons and host not in serving}
    reasons |= {host: found for host, node in nodes.items() if (found := parse_reason(node.reason))}
    state.left_nodes = {}
    for (name, why), hosts in hosts_by(reasons).items():
        progress = Progress(journals.get(name) or Journal(id=name))
        for host in hosts:
            known_as = nodes[host].name if host in nodes else host
            state.left_nodes[host] = _left(rollout, host, known_as, name, why, progress.of(host))
    state.reservation_lines = _reservation_lines(listing.reservations)
    names = {host: node.name for host, node in nodes.items() if scheduler.of(host).kind == "slurm"}
    state.slurm_topology = None if listing.topology is None else {"shown": listing.topology, "names": names}


def _reservation_lines(reservations: Sequence[Reservation]) -> list[str]:
    lines = []
    for prefix, names in hosts_by({each.name: "-".join(each.name.split("-")[:3]) for each in reservations}).items():
        own = [each for each in reservations if each.name in names]
        start = utc_time(min(each.start for each in own))
        delete = f'for name in {shlex.join(names)}; do scontrol delete ReservationName="$name"; done'
        lines.append(
            f"{fold(node for each in own for node in each.nodes)}: reserved by rollout {prefix.partition('-')[2]}, the"
            f" first from {start}. To use them, run `railwright apply --wait`. To give them back: {delete}"
        )
    return lines


def left_lines(state: RunState) -> list[str]:
    lines = []
    for (name, reason, advice), hosts in hosts_by(
        {host: _kind(node) for host, node in state.left_nodes.items()}
    ).items():
        what = f"held out of service by rollout {name} ({reason})" if reason else f"drained by rollout {name}"
        lines.append(f"{fold(hosts)}: {what}. {_advice(state, advice, hosts)}")
    lines += state.reservation_lines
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
    names = sorted(state.left_nodes[host].scheduler_name for host in hosts)
    return advice.replace("{nodes}", fold(names)).replace("{each}", " ".join(names))


def _recorded(journals: Mapping[str, Journal], can_tell: Collection[str]) -> dict[str, tuple[str, str]]:
    """The journals are newest first. An old one's nodes count as resumed, but where the scheduler `can_tell`."""
    reasons: dict[str, tuple[str, str]] = {}
    for place, journal in enumerate(journals.values()):
        progress = Progress(journal)
        own = {
            **dict.fromkeys(progress.drained, MAINTENANCE),
            **{host: hold.reason for host, hold in progress.held.items()},
        }
        is_current = place == 0 or journal.unfinished
        reasons = {
            **{host: (journal.id, why) for host, why in own.items() if is_current or host in can_tell},
            **reasons,
        }
    return reasons


def _left(rollout: Rollout, host: str, known_as: str, name: str, why: str, progress: HostProgress) -> LeftNode:
    resume = rollout.scheduler.resume_command(host)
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

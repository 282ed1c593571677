"""Putting nodes back into service: only those that are right, and that agree with the nodes already there."""

from __future__ import annotations

from collections.abc import Collection

from ....module_utils.rollout.schedulers import is_self_drained
from ...inventory.hostnames import fold, hosts_by
from ...survey.results import collect
from .. import machine
from ..agreement import DISAGREES, shared_variables
from ..context import Rollout
from ..planning.fleet_wide import favoured_side
from ..planning.stages import spare_nodes
from . import reserving


def release_stage(rollout: Rollout) -> str:
    stage, later = rollout.stage, rollout.plan.stages[rollout.state.stage + 1 :]
    # A later rack's nodes stay drained, so that they need not wait for jobs again.
    waiting = {host for each in later if each.scope == "rack" and each.phase != "soak" for host in each.hosts}
    soaks = any(rollout.progress.of(host).work["rack"].state == "soaking" for host in stage.hosts)
    if stage.scope == "fabric" and stage.drains:  # But not the whole cluster.
        waiting = set(later[0].hosts if later and later[0].scope == "rack" and not later[0].by_node else ())
    elif soaks and rollout.state.wave:  # Nor nodes that would fall free, and idle, during a soak.
        waiting, rollout.state.gathered = set(), []
    release(rollout, waiting - set(stage.hosts))
    rollout.state.stages_done = rollout.state.stage + 1
    reserving.shrink(rollout)
    return "to soak" if soaks and stage.scope == "rack" and not rollout.dry else "resumed"


def release_all(rollout: Rollout) -> None:
    state = rollout.state
    if state.rollout_id and (state.next == machine.IDLE or (state.outcome and state.outcome.status == "failed")):
        # A node that died half changed must not keep the rollout open for ever, nor come back into service unseen.
        lost = rollout.progress.drained & {*state.unreachable, *rollout.plan.skipped}
        unsure = [
            host for host in sorted(lost) if not rollout.progress.of(host).may_serve or _is_switched(rollout, host)
        ]
        rollout.hold(
            dict.fromkeys(set(unsure) - set(rollout.progress.holds_due), "lost during the rollout"), temporary=True
        )
    release(rollout, ())


def release(rollout: Rollout, waiting: Collection[str]) -> None:
    """All that may serve, but for those that are `waiting` for a stage."""
    if rollout.state.rollout_id is None:
        return
    progress = rollout.progress
    ours = progress.drained | {host for host, hold in progress.held.items() if hold.temporary}
    due = {host for host in ours - {*waiting, *progress.holds_due} if progress.of(host).may_serve}
    # Fleet-wide settings are judged by what this run has read.
    unread = {host for host in due if _is_switched(rollout, host) and not rollout.fleet.is_read(host)}
    due -= _disagreeing(rollout, due - unread) | unread.difference(rollout.state.bystanders)
    _tell_holds(rollout)
    unwell = _for_their_own_check(rollout, due)
    rollout.scheduler.hand_back(unwell)
    nodes = rollout.scheduler.resume(sorted(due - set(unwell)))
    rollout.record_hosts("released", sorted(due))
    if kept := [host for host in due if host in nodes and not nodes[host].in_service and nodes[host].reason]:
        rollout.task.say(f"{fold(kept)} stay out of service, for a reason that is not this rollout's")
    if unwell:
        rollout.task.say(f"{fold(unwell)} had drained themselves, and resume once they pass their own check")


def _for_their_own_check(rollout: Rollout, due: Collection[str]) -> list[str]:
    """A gate excuses an old fault. The node's own check does not, unless this rollout has turned its draining off."""
    hosts = sorted(host for host in due if rollout.progress.of(host).was_self_drained)
    read = collect(rollout.task, hosts, ["gpu_nodes"]).hosts
    return [host for host in hosts if read[host].facts.get("health", {}).get("drains", True)]


def _is_switched(rollout: Rollout, host: str) -> bool:
    """Whether this rollout has written the node's fleet-wide settings, or held it until they agree."""
    progress = rollout.progress.of(host)
    return progress.work["fleet"].state != "untouched" or progress.hold is not None


def _disagreeing(rollout: Rollout, due: Collection[str]) -> set[str]:
    """Holds the nodes, about to be resumed or in service, that would hang a job with the rest."""
    planned = [change for host in rollout.plan.hosts for change in rollout.plan.changes(host, "fleet")]
    switched = {host for host in due if _is_switched(rollout, host)}
    stage = rollout.plan.stage_of("fleet")
    to_switch = set(stage.hosts if stage and not rollout.is_undoing else ()) & set(due) - switched
    if not rollout.settings.requires_agreement or not rollout.scheduler.drainable or not (switched or to_switch):
        return set()
    for plan_id in {
        entry.plan for entry in rollout.journal.entries if (entry.event, entry.scope) == ("changing", "fleet")
    }:
        plan = rollout.stored_plan(plan_id)
        planned += [change for host in plan.hosts for change in plan.changes(host, "fleet")]
    serving, progress = _serving(rollout), rollout.progress
    variables, favour = shared_variables(planned), favoured_side(rollout)

    outliers = rollout.fleet.outliers(variables, switched, (serving | set(due)) - switched, favour)
    newly = [host for host in sorted(outliers) if host not in progress.held or host in serving]
    rollout.hold(dict.fromkeys(newly, DISAGREES), temporary=True)
    # A few nodes that differ from the rest stay drained from their rack's stage until the fleet-wide one.
    lagging = rollout.fleet.outliers(variables, to_switch, serving - outliers, "others") & to_switch
    if not stage or not lagging:
        return outliers
    # The stage may take in every node, for another variable, while only a few differ now.
    differing = lagging | rollout.fleet.outliers(variables, stage.hosts, serving - set(stage.hosts), "others")
    is_few = min(len(stage.hosts), len(differing)) <= spare_nodes(len(rollout.gpu_nodes))
    return outliers | (lagging if is_few else set())


def _serving(rollout: Rollout) -> set[str]:
    nodes, progress = rollout.scheduler.states(rollout.gpu_nodes, jobs=False), rollout.progress
    ours = {*progress.drained, *progress.held} - rollout.scheduler.hosts_where(lambda each: each.can_tell_service)
    return (
        {host for host, node in nodes.items() if rollout.scheduler.is_open(host, node)} - ours - set(progress.holds_due)
    )


def _tell_holds(rollout: Rollout) -> None:
    for hold, hosts in hosts_by(rollout.progress.holds_due).items():
        if hold.temporary:  # The hold is about to replace their reason.
            with_reasons = [host for host in hosts if rollout.scheduler.of(host).gives_reasons]
            nodes = rollout.scheduler.states(with_reasons, jobs=False)
            unwell = [host for host, node in nodes.items() if is_self_drained(node.reason)]
            rollout.record_hosts("holding", unwell, hold.reason, temporary=True, self_drained=True)
        rollout.scheduler.drain(hosts, hold.reason)
        rollout.record_hosts("held", hosts, hold.reason, temporary=hold.temporary)
        rollout.task.say(f"{fold(hosts)} kept out of service: {hold.reason}")

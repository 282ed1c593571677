"""The first and last steps of a stage: taking its nodes out of service, and putting them back."""

from __future__ import annotations

import time
from collections.abc import Sequence

from ..hostnames import fold
from ..plaintext import shortened
from . import scheduler, timing
from .context import Rollout, Stop
from .plan import Stage
from .planning import unavailable
from .stages import over_budget
from .windows import spoken

LONGEST_POLL = 30


def enter(rollout: Rollout) -> None:
    """Move on to the next stage of the plan, which must be the batch that Ansible has in hand."""
    state = rollout.state
    state.stage += 1
    state.scope, state.next = rollout.stage.scope, "drain"
    state.roles, state.backup_ids, state.reboot, state.drained, state.down = {}, {}, [], [], []
    rollout.choose_scheduler_host(rollout.plan.hosts, avoid=rollout.stage.hosts)
    batch = set(rollout.site.get("ansible_play_batch"))
    if batch != set(rollout.stage.hosts):
        raise Stop(
            "failed", f"{rollout.stage.name} is {fold(rollout.stage.hosts)}, but Ansible has {fold(batch)} left."
        )


def drain(rollout: Rollout) -> None:
    state, stage = rollout.state, rollout.stage
    if state.outcome:
        return
    if rollout.dry:
        state.next = "read"
        return
    spare = timing.time_to_spare(rollout, stage) if has_work(rollout, stage) else rollout.settings.drain_timeout
    if stage.scope != "fabric":
        nodes = scheduler.states(rollout, rollout.site.group("gpu_nodes"), jobs=False)
        down = unavailable(rollout, nodes, rollout.journal)
        state.down = [host for host in stage.hosts if host in down and nodes.get(host) and nodes[host].reason]
        if has_work(rollout, stage) and (
            message := over_budget(rollout.settings, rollout.plan, stage, down, len(nodes))
        ):
            raise Stop("paused", message, passing=True)
    if stage.drains:
        scheduler.require_known(nodes, stage.hosts)
        ours = rollout.journal.drained()
        # A Slurm node that merely does not respond has no reason, and takes jobs again as soon as it does.
        slurm = rollout.settings.scheduler == "slurm"
        free = [host for host in stage.hosts if nodes[host].in_service or (slurm and nodes[host].reason is None)]
        rollout.record_hosts("draining", [host for host in free if host not in ours])
        ours = rollout.journal.drained()
        state.drained = [host for host in stage.hosts if host in ours]
        state.drain_reason = scheduler.drain_reason(rollout.journal.id)
        scheduler.drain(rollout, state.drained)
        # A running job has read the fleet-wide settings already. Only one that starts now could get a mixture.
        if stage.scope != "fleet":
            _wait_for_jobs(rollout, stage.hosts, min(spare, rollout.settings.drain_timeout))
    state.next = "read"


def has_work(rollout: Rollout, stage: Stage) -> bool:
    """False where an earlier run made the changes. Judging and resuming drained nodes needs no window.

    The fabric always does, since its gate may end in restarting the subnet managers on their old files.
    """
    if rollout.state.mode == "rollback" or stage.scope == "fabric":
        return True
    return any(rollout.plan.changes(host, stage.scope) for host in stage.hosts)


def release(rollout: Rollout) -> None:
    """Resume the nodes that this rollout drained, but for those that failed or have not been judged."""
    state, journal = rollout.state, rollout.journal
    if state.rollout_id is None:
        return
    failed = {host: entry.detail for host, entry in journal.to_hold().items()}
    for reason in dict.fromkeys(failed.values()):
        hosts = [host for host in failed if failed[host] == reason]
        scheduler.drain(rollout, hosts, shortened(f"railwright {journal.id}: {reason}", 200))
        rollout.record_hosts("held", hosts, reason)
        rollout.task.say(f"{fold(hosts)} kept out of service: {reason}")
    # While the rollout goes on, a later stage's nodes stay drained, so that they need not wait for jobs again.
    going_on = state.outcome is None and state.stage + 1 < len(rollout.plan.stages)
    due = set(journal.drained()) - set(journal.unproved())
    free = sorted(due & set(rollout.stage.hosts) if going_on else due)
    nodes = scheduler.resume(rollout, free)
    rollout.record_hosts("released", free)
    if kept := [host for host in free if host in nodes and not nodes[host].in_service and nodes[host].reason]:
        rollout.task.say(f"{fold(kept)} stay out of service, for a reason that is not this rollout's")


def _wait_for_jobs(rollout: Rollout, hosts: Sequence[str], limit: float) -> None:
    deadline, pause, announced = time.monotonic() + limit, 1.0, list[str]()
    while busy := [host for host, node in scheduler.states(rollout, hosts).items() if node.busy]:
        left = deadline - time.monotonic()
        if left <= 0:
            raise Stop(
                "paused",
                f"Jobs still run on {fold(busy)} after {spoken(limit)}, so {rollout.stage.name} is unchanged. Run again"
                " later, or raise rollout_drain_timeout.",
                passing=True,
            )
        if busy != announced:
            rollout.say(f"waiting up to {spoken(left)} for jobs on {fold(busy)}")
        time.sleep(min(pause, left))
        announced, pause = busy, min(pause * 1.5, LONGEST_POLL)

"""The steps before the first stage: who runs what and where, the plan, and the guards that it must pass."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....module_utils.core.errors import HostError, InputError
from ... import records
from ...bridge.run_state import Batches, Outcome
from ...bridge.task import UnreachableError
from ...inventory.hostnames import by_reason, fold
from ...schedulers.scheduler import Listing, NodeState
from ...subjects.table import BY_NAME, NODE_ROLES
from ...survey import checks
from ...survey.results import Survey, collect, drift_report
from .. import backups
from ..context import Rollout, Stop
from ..gate import describe
from ..planning.failover import master_of
from ..planning.fleet_wide import declared_kinds, is_at_stake, nodes_to_sample
from ..planning.fresh import fresh_plan
from ..planning.guards import guard
from ..planning.identity import require_identities
from ..planning.saved import remainder
from ..planning.text import finding_lines, headline, plan_lines
from ..planning.undoing import hosts_to_undo, journal_to_undo, undo_plan
from ..progress import Progress
from ..settings import inventory_directory
from ..store.journal import Event, Journal
from ..store.plan import Plan, in_scope, read_plan
from ..store.provenance import inventory_commit
from ..windows import timing
from . import lock, reserving, watching
from .notice import notify


def begin(rollout: Rollout) -> None:
    state, survey = rollout.state, collect(rollout.task, rollout.task.play_hosts)
    state.mode, state.plan_only = rollout.task.arguments["mode"], rollout.task.arguments["plan_only"]
    state.unreachable = list(survey.silent)
    rollout.choose_scheduler_hosts()
    if len(survey.silent) == len(survey.hosts):
        raise Stop("failed", f"No host could be read. {next(iter(survey.silent.values()))}")
    state.holder = lock.new_holder()
    state.lock_hosts = [] if rollout.dry else lock.lock_hosts(rollout)


def ask(rollout: Rollout) -> None:
    """Under the lock, read the journal and the scheduler, and decide what else the plan needs read."""
    state, survey = rollout.state, collect(rollout.task, rollout.task.play_hosts)
    lock.require_taken(rollout)
    rollout.journal = _journal(rollout)
    state.journal_id = rollout.journal.id
    listing = _listing(rollout, survey)
    rollout.fleet.states, rollout.fleet.jobs = listing.nodes, listing.jobs
    rollout.fleet.unlisted = sorted(listing.other_gpu_nodes)
    rollout.save_fleet()
    require_identities(rollout, survey)
    if rollout.progress.drained and not rollout.dry:  # Even if it is refused, this run resumes the nodes that it can.
        state.rollout_id = rollout.journal.id
    if is_at_stake(rollout, survey.changes):
        rollout.fleet.kinds = declared_kinds(rollout)
        rollout.save_fleet()
        state.sampled_nodes = nodes_to_sample(rollout)
    if rollout.is_undoing:
        due = {
            host: backups.newest_first(rollout, host, scopes) for host, scopes in hosts_to_undo(rollout, survey).items()
        }
        state.orders = {
            host: backups.order_to_read(rollout, host, due[host]) for host in due if host not in survey.silent
        }
        state.limits.to_answer = rollout.settings.change_timeout
    elif not rollout.dry:
        state.master = master_of(survey)
        outside = [name for name in rollout.site.group("subnet_managers") if name not in survey.hosts]
        state.watched_managers = [] if state.master else outside


def make_plan(rollout: Rollout) -> dict[str, Any]:
    state, survey = rollout.state, collect(rollout.task, rollout.task.play_hosts)
    state.watched_managers = []
    _view_fleet(rollout, survey)
    plan, whole = _plan(rollout, survey)
    rollout.follow(plan)
    state.unreadable = _unreadable(survey, plan)
    if state.plan_only:
        return _hand_over(rollout, survey)
    rollout.task.show("\n".join(plan_lines(plan)))
    if plan.blockers:
        raise Stop("blocked", "Nothing was changed.", *finding_lines(plan.blockers))
    if rollout.dry:
        plan.stages = [stage for stage in plan.stages if not stage.is_trial and stage.phase != "soak"]
        rollout.follow(plan)
    elif plan.stages or _has_loose_ends(rollout):
        state.reserves = reserving.reserves(rollout) or rollout.progress.has_reservations
        guard(rollout, plan, is_early=state.reserves)
        _start(rollout, whole)
    # A dry run waits for no node, and shows each rack as one stage.
    pooled = [stage for stage in plan.stages if stage.by_node and not rollout.dry]
    for stage in (stage for stage in plan.stages if stage not in pooled):
        batches = state.phases.setdefault(stage.phase, Batches([], []))
        batches.hosts += stage.hosts
        batches.sizes.append(len(stage.hosts))
    if pooled:
        state.phases["nodes"] = Batches([host for stage in pooled for host in stage.hosts])
    return {}


def _journal(rollout: Rollout) -> Journal:
    """The rollout to undo, else the one to go on with, else a new one."""
    if rollout.is_undoing:
        return journal_to_undo(rollout)
    last = rollout.store.current()
    if last and (drained := Progress(last, rollout.members).drained_to_undo):
        raise InputError(
            f"The rollback of {last.id} was interrupted, with {fold(drained)} drained."
            f" Finish it first: railwright rollback {last.id}"
        )
    return last if last and last.unfinished else rollout.store.new_journal()


def _listing(rollout: Rollout, survey: Survey) -> Listing:
    has_work = rollout.is_undoing or rollout.journal.unfinished or any(survey.changes.values())
    try:
        return rollout.scheduler.listing(rollout.gpu_nodes, *["jobs"] * has_work)
    except HostError as error:
        if isinstance(error, UnreachableError) and len(rollout.state.scheduler_hosts) > 1:
            raise
        # A run that will drain nothing can do without the scheduler. Any other meets this again, before a change.
        if any(in_scope(changes, "rack") + in_scope(changes, "fleet") for changes in survey.changes.values()):
            if not rollout.dry:
                raise
            rollout.task.warn(f"The scheduler could not be asked, and a rollout will need it: {error}")
        return Listing({host: NodeState(True, False) for host in rollout.gpu_nodes})


def _view_fleet(rollout: Rollout, survey: Survey) -> None:
    fleet, sampled = rollout.fleet, rollout.results.sampled_nodes()
    fleet.note({name: host.facts for name, host in survey.hosts.items()})
    fleet.note({name: answer.facts for name, answer in sampled.items()})
    serving = {name for name, node in fleet.states.items() if node.in_service}
    unread = [name for name in rollout.gpu_nodes if name not in fleet.nodes and name not in survey.hosts]
    fleet.presume([name for name in survey.silent if name in fleet.states], like=serving & set(fleet.nodes))
    fleet.presume(unread, like=serving & set(sampled))
    # Of those, the journal knows which have this rollout's values.
    standing = {
        name: [change for backup in work.backups for change in backups.planned_changes(rollout, name, backup)]
        for name, work in rollout.progress.work("fleet").items()
        if work.state == "passed" and not fleet.is_read(name)
    }
    rollout.fleet = fleet.after(standing)
    rollout.save_fleet()


def _plan(rollout: Rollout, survey: Survey) -> tuple[Plan, Plan]:
    """What is left to do, and the whole plan that it is part of."""
    if not rollout.is_undoing and rollout.settings.plan:
        saved = read_plan(Path(rollout.settings.plan))
        plan = remainder(rollout, saved, survey)
    else:
        saved = plan = undo_plan(rollout, survey) if rollout.is_undoing else fresh_plan(rollout, survey)
    return plan, saved


def _unreadable(survey: Survey, plan: Plan) -> list[str]:
    """A node that answered, but whose settings could not be read, has no changes and yet is not right."""
    managed = tuple(f"{role}." for role in plan.roles if role in NODE_ROLES and not BY_NAME[role].audits)
    hosts: dict[str, list[str]] = {}
    for finding in survey.findings if plan.mode == "apply" else ():
        unread = finding.check == checks.READ.name and finding.host in survey.silent
        if finding.status == "unknown" and (unread or finding.check.startswith(managed)):
            hosts.setdefault(describe(replace(finding, subject=None)), []).append(str(finding.host))
    return [f"{fold(names)}: {text}" for text, names in hosts.items()]


def _has_loose_ends(rollout: Rollout) -> bool:
    """Whether a run with no stage still has a journal to close, or nodes to hold or resume."""
    may_resume = any(hold.temporary for hold in rollout.progress.held.values())
    return rollout.journal.unfinished or may_resume or bool(rollout.state.without_backups)


def _hand_over(rollout: Rollout, survey: Survey) -> dict[str, Any]:
    """For the runner: the plan, the survey that a rehearsal needs, and what would stop the plan now."""
    reserves = reserving.reserves(rollout)
    return {
        "railwright_plan": json.dumps(records.dump(rollout.plan)),
        "railwright_survey": json.dumps(records.dump(drift_report(rollout.task, survey, deep=True))),
        "railwright_obstacle": records.dump(_obstacle(rollout)),
        "railwright_journal": {"rollout": rollout.journal.id, "is_entered_early": _has_loose_ends(rollout) or reserves},
    }


def _obstacle(rollout: Rollout) -> Outcome | None:
    plan, state = rollout.plan, rollout.state
    try:
        if plan.stages:
            guard(rollout, plan)
        elif state.unrestored and not _has_loose_ends(rollout):
            raise Stop("failed", "These hosts are not restored:", *by_reason(state.unrestored))
        elif timing.fabric_schedule(rollout) is None and not rollout.settings.rack_windows:
            raise InputError(f"No maintenance window is declared. {timing.HOW_TO_DECLARE}")
        elif state.unreadable:
            raise Stop("unknown", "Some settings could not be read:", *state.unreadable)
    except InputError as error:
        return Outcome("refused", str(error))
    except Stop as stop:
        return stop.outcome
    return None


def _start(rollout: Rollout, whole: Plan) -> None:
    state, journal = rollout.state, rollout.journal
    watching.expect_master(rollout, whole.id)
    rollout.store.keep_plan(journal, whole)
    event: Event = "rolling back" if rollout.is_undoing else "resumed" if journal.entries else "started"
    commit = inventory_commit(inventory_directory(rollout.site))
    rollout.record(event, headline(rollout.plan), plan=whole.id, commit=commit, master=state.master)
    state.rollout_id, state.plan_id = journal.id, whole.id
    if rollout.settings.override_reason:
        rollout.record("window overridden", rollout.settings.override_reason)
    if rollout.plan.skipped:
        rollout.record("skipped", fold(rollout.plan.skipped))
    rollout.hold({host: f"not restored: {state.unrestored[host]}" for host in state.without_backups})
    notify(rollout, "started", headline(rollout.plan))

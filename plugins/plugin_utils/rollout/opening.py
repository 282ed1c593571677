"""The steps before the first stage: who runs what and where, the plan, and the guards that it must pass."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...module_utils.core.errors import HostError, InputError
from ...module_utils.core.values import Options
from .. import records
from ..hostnames import fold
from ..intent import role_options
from ..run_state import Batches
from ..survey import checks
from ..survey.results import Survey, collect, drift_report
from . import lock, scheduler, timing
from .context import Rollout, Stop
from .draining import has_work
from .gate import describe
from .journal import Journal
from .notice import notify
from .plan import Plan, in_scope, read_plan
from .plan_text import finding_lines, headline, plan_lines
from .planning import fresh_plan, remainder, unavailable
from .stages import over_budget
from .undo_planning import journal_to_undo, undo_plan

WITNESSES = 3


def prepare(rollout: Rollout) -> None:
    state, survey = rollout.state, collect(rollout.task, rollout.task.play_hosts)
    state.mode, state.plan_only = rollout.task.arguments["mode"], rollout.task.arguments["plan_only"]
    state.unreachable = list(survey.silent)
    state.holder = lock.new_holder()
    state.lock_hosts = [] if rollout.dry else lock.lock_hosts(rollout)
    rollout.choose_scheduler_host(list(survey.hosts), avoid=())
    outside = [host for host in rollout.site.group("gpu_nodes") if host not in survey.hosts]
    fleet_wide = any(in_scope(changes, "fleet") for changes in survey.changes.values())
    if fleet_wide and state.mode == "apply" and not rollout.settings.allow_disagreement:
        state.witnesses = outside[:: max(1, len(outside) // WITNESSES)][:WITNESSES]


def make_plan(rollout: Rollout) -> dict[str, Any]:
    state = rollout.state
    if state.outcome:
        return {}
    survey = collect(rollout.task, rollout.task.play_hosts)
    if len(survey.silent) == len(survey.hosts):
        raise Stop("failed", f"No host could be read. {next(iter(survey.silent.values()))}")
    if state.lock_hosts and not state.locked:
        hosts = fold(state.lock_hosts)
        raise Stop("paused", f"The fabric's lock is kept on {hosts}, and none answers. See rollout_lock_hosts.")

    rollout.journal = journal = _journal(rollout)
    if journal.drained() and not rollout.dry:  # Even if it is refused, this run puts back the nodes that it can.
        state.rollout_id = journal.id
    nodes = _node_states(rollout, survey)
    plan, whole = _plan(rollout, survey, nodes, journal)
    rollout.follow(plan)
    state.doubts = _doubts(survey, plan)
    if state.plan_only:
        return _hand_over(rollout, plan, survey, nodes, journal)
    rollout.task.show("\n".join(plan_lines(plan)))
    if plan.blockers:
        raise Stop("blocked", "\n".join(["Nothing was changed.", *finding_lines(plan.blockers)]))
    if rollout.dry:
        plan.stages = [stage for stage in plan.stages if stage.phase != "canary"]
        rollout.follow(plan)
    elif plan.stages or (journal.entries and journal.unfinished):
        _guard(rollout, plan, nodes, journal)
        _begin(rollout, journal, whole)
    for stage in plan.stages:
        batches = state.phases.setdefault(stage.phase, Batches([], []))
        batches.hosts += stage.hosts
        batches.sizes.append(len(stage.hosts))
    return {}


def _journal(rollout: Rollout) -> Journal:
    """The rollout to undo, else the one to go on with, else a new one."""
    if rollout.state.mode == "rollback":
        journal = journal_to_undo(rollout)
        rollout.state.undone_id = journal.id
        return journal
    last = rollout.store.current()
    if last and last.undoing and last.drained():
        raise InputError(
            f"The rollback of {last.id} was interrupted, with {fold(last.drained())} drained."
            f" Finish it first: railwright rollback {last.id}"
        )
    return last if last and last.unfinished else rollout.store.new_journal()


def _node_states(rollout: Rollout, survey: Survey) -> dict[str, scheduler.NodeState]:
    try:
        return scheduler.states(rollout, rollout.site.group("gpu_nodes"), jobs=False)
    except HostError as error:
        # A run that will drain nothing can do without the scheduler. Any other meets this again, before a change.
        if any(in_scope(changes, "rack") + in_scope(changes, "fleet") for changes in survey.changes.values()):
            if not rollout.dry:
                raise
            rollout.task.warn(f"The scheduler could not be asked, and a rollout will need it: {error}")
        return {host: scheduler.NodeState(True, False) for host in rollout.site.group("gpu_nodes")}


def _plan(
    rollout: Rollout, survey: Survey, nodes: dict[str, scheduler.NodeState], journal: Journal
) -> tuple[Plan, Plan]:
    """What is left to do, and the whole plan that it is part of."""
    if rollout.state.mode == "rollback":
        plan = undo_plan(rollout, survey, journal)
    elif rollout.settings.plan:
        saved = read_plan(Path(rollout.settings.plan))
        latest = rollout.store.current()
        done = latest and latest.state == "finished" and latest.entries[-1].plan == saved.id
        return remainder(rollout, saved, survey, latest if latest and done else journal), saved
    else:
        plan = fresh_plan(rollout, survey, nodes, journal)
    return plan, plan


def _doubts(survey: Survey, plan: Plan) -> list[str]:
    """A node that answered, but whose settings could not be read, has no changes and yet is not right."""
    managed = tuple(f"{role}." for role in plan.roles if role in ("acs", "nccl"))
    hosts: dict[str, list[str]] = {}
    for finding in survey.findings:
        unread = finding.check == checks.READ.name and finding.host in survey.silent
        if finding.status == "unknown" and (unread or finding.check.startswith(managed)):
            hosts.setdefault(describe(replace(finding, subject=None)), []).append(str(finding.host))
    return [f"{fold(names)}: {text}" for text, names in hosts.items()]


def _hand_over(
    rollout: Rollout, plan: Plan, survey: Survey, nodes: dict[str, scheduler.NodeState], journal: Journal
) -> dict[str, Any]:
    """For the runner: the plan, the survey that a rehearsal needs, and what would stop the plan now."""
    obstacle, doubts = None, rollout.state.doubts
    try:
        if plan.stages:
            _guard(rollout, plan, nodes, journal)
        elif plan.mode == "rollback" and plan.skipped:
            raise Stop("failed", f"{fold(plan.skipped)} cannot be read, and so is not restored.")
        elif timing.fabric_schedule(rollout) is None and not rollout.settings.rack_windows:
            raise InputError(f"No maintenance window is declared. {timing.HOW_TO_DECLARE}")
        elif doubts:
            raise Stop("unknown", "\n".join(["Some settings could not be read:", *doubts]))
    except InputError as error:
        obstacle = Stop("refused", str(error)).outcome
    except Stop as stop:
        obstacle = stop.outcome
    return {
        "railwright_plan": json.dumps(records.dump(plan)),
        "railwright_survey": json.dumps(records.dump(drift_report(rollout.task, survey, deep=True))),
        "railwright_obstacle": records.dump(obstacle),
        "railwright_journal": {"rollout": journal.id, "unfinished": bool(journal.entries) and journal.unfinished},
    }


def _guard(rollout: Rollout, plan: Plan, nodes: dict[str, scheduler.NodeState], journal: Journal) -> None:
    """Refuse now whatever would stop a later stage for certain."""
    undeclared = Options("rollout", {})
    if rollout.settings.scheduler is None and any(stage.drains for stage in plan.stages):
        undeclared.problems.append(scheduler.HOW_TO_DECLARE)
    for stage in plan.stages if not rollout.settings.override_reason else ():
        undeclared.gather(lambda stage=stage: timing.schedules_for(rollout, stage.scope, stage.hosts))  # type: ignore[misc]
        if any(timing.HOW_TO_DECLARE in problem for problem in undeclared.problems):
            break
    undeclared.gather(
        lambda: scheduler.require_known(nodes, {host for stage in plan.stages if stage.drains for host in stage.hosts})
    )
    if rollout.settings.gate_benchmarks:
        undeclared.gather(lambda: role_options("validate", rollout.site))
    undeclared.finish()

    for stage in plan.stages:
        absent = set(rollout.site.group("subnet_managers")) - set(stage.hosts)
        if stage.scope == "fabric" and absent - set(plan.skipped):
            raise InputError(f"The subnet managers change together, but --limit leaves out {fold(absent)}. Add them.")
        if stage.scope == "fabric" and absent:
            raise Stop(
                "paused",
                f"The subnet managers change together, but {fold(absent)} cannot be read. Bring it back, or leave the"
                " fabric for later with --skip-tags opensm,sharp.",
            )
        down = unavailable(rollout, nodes, journal)
        if has_work(rollout, stage) and (message := over_budget(rollout.settings, plan, stage, down, len(nodes))):
            raise Stop("paused", message, passing=True)
    if plan.stages and has_work(rollout, plan.stages[0]):
        timing.time_to_spare(rollout, plan.stages[0])


def _begin(rollout: Rollout, journal: Journal, whole: Plan) -> None:
    rollout.store.keep_plan(journal, whole)
    rollout.state.plan_id = whole.id
    undoing = rollout.state.mode == "rollback"
    rollout.record("rolling back" if undoing else "resumed" if journal.entries else "started", headline(rollout.plan))
    rollout.state.rollout_id = journal.id
    if rollout.settings.override_reason:
        rollout.record("window overridden", rollout.settings.override_reason)
    if rollout.plan.skipped:
        rollout.record("skipped", fold(rollout.plan.skipped))
    notify(rollout, "started", headline(rollout.plan))

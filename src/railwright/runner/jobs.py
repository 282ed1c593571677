"""The runs behind the commands, with their results as records."""

import json
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError, RailwrightError
from ansible_collections.railwright.fabric.plugins.plugin_utils import records
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge import requests
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.run_state import Outcome
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.store.plan import Plan

from .options import AnsibleOptions
from .playbook import PlaybookRun, run_playbook
from .progress import progress

RETRY_AFTER = timedelta(minutes=1)
# An edit of the inventory can end a pause too.
READ_AGAIN_AFTER = timedelta(minutes=30)


@dataclass
class Draft:
    plan: Plan
    survey: Report
    # What would stop the plan if it were applied now.
    obstacle: Outcome | None
    # Whether a run has work even outside a window: a rollout that was left open, or reservations to make.
    is_entered_early: bool
    rollout: str
    # About the nodes that rollouts have left out of service, and whether one of those is beyond this state folder.
    left_nodes: str
    has_abandoned_nodes: bool


@dataclass
class Ending:
    outcome: Outcome
    rollout: str | None = None


def run_watched(name: str, ansible: AnsibleOptions, variables: Mapping[str, Any]) -> PlaybookRun:
    with progress(verbose=bool(ansible.verbose)) as on_event:
        return run_playbook(
            name, ansible, {key: value for key, value in variables.items() if value is not None}, on_event
        )


def read_drift(ansible: AnsibleOptions, *, deep: bool) -> Report:
    run = run_watched("drift", ansible, {"drift_deep": deep or None, "drift_fail": False})
    return records.load(Report, json.loads(run.result("railwright_report")))


def draft_plan(playbook: str, ansible: AnsibleOptions, variables: Mapping[str, Any]) -> Draft:
    run = run_watched(playbook, ansible, {**variables, **requests.PLAN_ONLY})
    outcome = records.load(Outcome, run.result("railwright_outcome"))
    if outcome.status != "done":
        raise InputError(outcome.message) if outcome.status == "refused" else RailwrightError(outcome.message)
    obstacle = run.result("railwright_obstacle")
    return Draft(
        plan=records.load(Plan, json.loads(run.result("railwright_plan"))),
        survey=records.load(Report, json.loads(run.result("railwright_survey"))),
        obstacle=records.load(Outcome, obstacle) if obstacle else None,
        left_nodes=outcome.message,
        has_abandoned_nodes=run.result("railwright_abandoned"),
        **run.result("railwright_journal"),
    )


def roll_plan(
    playbook: str, plan: Plan, ansible: AnsibleOptions, variables: Mapping[str, Any], *, wait: bool
) -> Ending:
    """From a copy, so that what was agreed to is what runs, however long the wait."""
    with tempfile.TemporaryDirectory(prefix="railwright-") as folder:
        records.save(agreed := Path(folder, "plan.json"), plan)
        return roll(playbook, ansible, {**variables, "rollout_plan": agreed}, wait=wait)


def roll(playbook: str, ansible: AnsibleOptions, variables: Mapping[str, Any], *, wait: bool) -> Ending:
    """Run a rollout or a rollback. With `wait`, sleep through each pause that time can end, and go on."""
    while True:
        run = run_watched(playbook, ansible, variables)
        outcome = records.load(Outcome, run.result("railwright_outcome"))
        if outcome.status == "done" and run.returncode != 0:
            outcome = Outcome(
                "unknown", f"The rollout ended, but Ansible exited {run.returncode}. Check it with: railwright status"
            )
        if not (wait and outcome.passing):
            return Ending(outcome, run.results.get("railwright_rollout"))
        print(f"{outcome.message}\nWaiting.", file=sys.stderr, flush=True)
        _sleep_until(
            datetime.fromisoformat(outcome.resume_at) if outcome.resume_at else datetime.now(UTC) + RETRY_AFTER
        )
        if awaited := run.results.get("railwright_awaited"):
            _wait_for(awaited, ansible)


def _wait_for(awaited: dict[str, Any], ansible: AnsibleOptions) -> None:
    """Without the deep reading that each run begins with. A look that fails ends the wait, and the run says why."""
    latest = datetime.now(UTC) + READ_AGAIN_AFTER
    while datetime.now(UTC) < latest:
        if not run_watched("look", ansible, requests.look_at(awaited)).results.get("railwright_lasts"):
            return
        _sleep_until(datetime.now(UTC) + RETRY_AFTER)


def _sleep_until(moment: datetime) -> None:
    # In short naps by the wall clock, which a suspended controller or a clock step does not throw off.
    while (left := (moment - datetime.now(UTC)).total_seconds()) > 0:
        time.sleep(min(left, 30))

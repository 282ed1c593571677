"""One step's view of the rollout: its settings, plan, journal and stage."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any

from .. import records
from ..run_state import Outcome, RunState, Status
from ..site import Group
from ..survey.results import Survey, collect
from ..task import Task
from .journal import Entry, Event, Journal, Store
from .plan import Plan, Scope, Stage
from .settings import HostSettings, fabric_settings, host_settings

DISTINCT_REASONS = 8


class Stop(Exception):  # noqa: N818  (a pause is no error)
    """Ends the rollout, after whatever stage is in hand has been put in order."""

    def __init__(self, status: Status, message: str, resume_at: str | None = None, passing: bool = False) -> None:
        super().__init__(message)
        self.outcome = Outcome(status, message, resume_at, passing)


class Rollout:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.site = task.site
        self.state = RunState.load(task.directory)
        self.settings = fabric_settings(task.site)
        self.store = Store(self.settings.state_dir)
        self._host_settings: dict[str, HostSettings] = {}

    @property
    def dry(self) -> bool:
        """Whether this run only shows what it would do."""
        return self.task.check_mode or self.state.plan_only

    @cached_property
    def plan(self) -> Plan:
        """What this run has left to do."""
        return records.load(Plan, json.loads((self.task.directory / "railwright-plan.json").read_bytes()))

    def follow(self, plan: Plan) -> None:
        records.save(self.task.directory / "railwright-plan.json", plan)
        self.plan = plan

    @cached_property
    def journal(self) -> Journal:
        name = self.state.rollout_id or self.state.undone_id
        return self.store.journal(name) if name else Journal(id="")

    @property
    def stage(self) -> Stage:
        return self.plan.stages[self.state.stage]

    def of(self, host: str) -> HostSettings:
        if host not in self._host_settings:
            self._host_settings[host] = host_settings(self.site.of(host))
        return self._host_settings[host]

    def choose_scheduler_host(self, candidates: Iterable[str], avoid: Collection[str]) -> None:
        """Undeclared, Slurm is asked on a GPU node, since each has its commands; other schedulers on the controller."""
        host = self.settings.scheduler_host
        if host is None and self.settings.scheduler == "slurm":
            nodes = set(self.site.group("gpu_nodes")) - set(self.state.unreachable)
            usable = [name for name in candidates if name in nodes] or sorted(nodes)
            host = min(usable, key=lambda name: name in avoid, default=None)
        self.state.scheduler_host = host or "localhost"
        self.state.scheduler_become = self.settings.scheduler == "slurm"

    def record(self, event: Event, detail: str = "", **more: Any) -> None:
        """An entry about the rollout as a whole."""
        plan_id = self.state.plan_id or self.journal.entries[-1].plan
        self.store.record(self.journal, Entry(event=event, plan=plan_id, detail=detail, **more))

    def record_hosts(
        self,
        event: Event,
        hosts: Iterable[str],
        detail: str = "",
        backup_id: str | None = None,
        scope: Scope | None = None,
    ) -> None:
        """An entry about hosts, if there are any, under the stage in hand."""
        place = {"stage": self.stage.name, "scope": scope or self.stage.scope} if self.state.stage >= 0 else {}
        if names := list(hosts):
            self.record(event, detail, hosts=names, backup_id=backup_id, **place)

    def hold(self, reasons: Mapping[str, str]) -> None:
        """Mark nodes to stay out of service. It is in the journal first, so that no later run resumes them."""
        if self.settings.scheduler in (None, "none") or self.stage.scope == "fabric":
            return
        if len(set(reasons.values())) > DISTINCT_REASONS:  # Each costs a call to the scheduler.
            reasons = dict.fromkeys(reasons, "failed; see railwright status")
        for reason in dict.fromkeys(reasons.values()):
            self.record_hosts("holding", [host for host in reasons if reasons[host] == reason], reason)

    def plans(self, entries: Iterable[Entry]) -> dict[str, Plan]:
        """The plans that these entries of the journal followed, by id."""
        return {plan_id: self.store.plan(self.journal, plan_id) for plan_id in {entry.plan for entry in entries}}

    def say(self, text: str) -> None:
        """Progress of the stage in hand."""
        self.task.say(f"[{self.state.stage + 1}/{len(self.plan.stages)}] {self.stage.name}: {text}")

    def read_stage(self) -> Survey:
        """The latest reading of the stage's hosts."""
        group: Group = "subnet_managers" if self.stage.scope == "fabric" else "gpu_nodes"
        survey = collect(self.task, self.stage.hosts, [group])
        if survey.silent:  # The node that speaks to Slurm may be among them, and has nodes to resume yet.
            self.state.unreachable += survey.silent
            self.choose_scheduler_host(self.plan.hosts, avoid=self.stage.hosts)
        return survey

    def errors(self, fact: str) -> dict[str, str]:
        """The messages that a rescue block of this stage left in a fact, by host."""
        left = {host: self.task.results(host).get(fact) or {} for host in self.stage.hosts}
        return {host: str(error["message"]) for host, error in left.items() if error.get("stage") == self.state.stage}

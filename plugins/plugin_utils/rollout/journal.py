"""The journal of one rollout. An entry is on disk before the step that it announces."""

from __future__ import annotations

import getpass
import os
import re
import socket
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from ...module_utils.core.errors import InputError
from .. import records
from ..report import timestamp
from .plan import Plan, Scope, read_plan

SCHEMA = 1

Event = Literal[
    # Of the rollout as a whole.
    "started",
    "resumed",
    "rolling back",
    "paused",
    "failed",
    "finished",
    "rolled back",
    "partly rolled back",
    "window overridden",
    "skipped",
    # Of the hosts that an entry names.
    "draining",
    "changing",
    "rebooting",
    "canary passed",
    "passed",
    "soaking",
    "soaked",
    "gate failed",
    "restoring",
    "restored",
    "released",
    "holding",
    "held",
]
_STATES: dict[Event, str] = {
    "started": "running",
    "resumed": "running",
    "rolling back": "rolling back",
    "paused": "paused",
    "failed": "failed",
    "finished": "finished",
    "rolled back": "rolled back",
    "partly rolled back": "partly rolled back",
}
BEGINNINGS = ("started", "resumed", "rolling back")
_PASSES = ("passed", "canary passed")
# How far back to look for a rollback that was interrupted.
_RECENT = 20
_UNFINISHED = ("running", "rolling back", "paused")


def operator() -> str:
    try:
        user = os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        user = str(os.getuid())
    return f"{user}@{socket.gethostname()}"


@dataclass(kw_only=True)
class Entry:
    time: str = field(default_factory=timestamp)
    who: str = field(default_factory=operator)
    event: Event
    plan: str
    stage: str | None = None
    scope: Scope | None = None
    hosts: list[str] = field(default_factory=list)
    detail: str = ""
    # With "changing": the name under which each host keeps its old values.
    backup_id: str | None = None


@dataclass(kw_only=True)
class Journal:
    schema: int = SCHEMA
    kind: Literal["journal"] = "journal"
    id: str
    entries: list[Entry] = field(default_factory=list)

    @property
    def state(self) -> str:
        return next((_STATES[entry.event] for entry in reversed(self.entries) if entry.event in _STATES), "running")

    @property
    def unfinished(self) -> bool:
        return self.state in _UNFINISHED

    def drained(self) -> dict[str, Entry]:
        """Nodes that this rollout took out of service, and has neither put back nor left to a person."""
        return self._standing(("draining",), ("released", "held"), None)

    def unproved(self, scope: Scope | None = None) -> dict[str, Entry]:
        """Hosts that may have been written to, and have not been judged since."""
        if scope is None:
            return {**self.unproved("fabric"), **self.unproved("rack"), **self.unproved("fleet")}
        return self._standing(("changing", "restoring"), ("passed", "canary passed", "restored"), scope)

    def open_changes(self, scope: Scope) -> dict[str, Entry]:
        """What a failing gate would undo. A canary stays here until its rack has passed."""
        return self._standing(("changing",), ("passed", "restored"), scope)

    def owed(self, scope: Scope) -> set[str]:
        """Hosts with which an earlier run had not finished, whether or not anything is left to change on them."""
        drained = {host for host, entry in self.drained().items() if entry.scope == scope}
        return drained.union(self.open_changes(scope), self.unproved(scope), self.soaking(scope))

    def soaking(self, scope: Scope) -> dict[str, Entry]:
        return self._standing(("soaking",), ("soaked", "restored"), scope)

    def to_hold(self) -> dict[str, Entry]:
        """Nodes that are to stay out of service, and whose scheduler has not been told why."""
        return self._standing(("holding",), ("held", "passed", "canary passed"), None)

    @property
    def canary_passed(self) -> bool:
        """Whether a node has shown that the change is safe, through its soak too."""
        passed = {
            host for entry in self.entries if entry.scope == "rack" and entry.event in _PASSES for host in entry.hosts
        }
        return bool(passed - set(self.soaking("rack")))

    @property
    def undoing(self) -> bool:
        """Whether its last run was a rollback."""
        beginnings = [entry.event for entry in self.entries if entry.event in BEGINNINGS]
        return beginnings[-1:] == ["rolling back"]

    def backups(self, scope: Scope) -> dict[str, list[Entry]]:
        """For each host, the changes that have not been undone, newest first."""
        standing: dict[str, dict[str | None, Entry]] = {}
        for entry in (entry for entry in self.entries if entry.scope == scope):
            for host in entry.hosts:
                if entry.event == "changing":
                    standing.setdefault(host, {}).setdefault(entry.backup_id, entry)
                elif entry.event == "restored":
                    standing.get(host, {}).pop(entry.backup_id, None)
        return {host: list(reversed(entries.values())) for host, entries in standing.items() if entries}

    def touched(self, scope: Scope, plan_id: str) -> set[str]:
        """Hosts that were changed under this plan, and have not been restored."""
        changed = (
            entry for entry in self.entries if (entry.event, entry.scope, entry.plan) == ("changing", scope, plan_id)
        )
        return {host for entry in changed for host in entry.hosts} & set(self.backups(scope))

    def held(self) -> dict[str, Entry]:
        return self._standing(("held",), ("released",), None)

    def _standing(self, begin: tuple[Event, ...], end: tuple[Event, ...], scope: Scope | None) -> dict[str, Entry]:
        standing: dict[str, Entry] = {}
        for entry in (entry for entry in self.entries if scope in (None, entry.scope)):
            for host in entry.hosts:
                if entry.event in begin:
                    standing.setdefault(host, entry)
                elif entry.event in end:
                    standing.pop(host, None)
        return standing


class Store:
    """The journals and plans of one fabric: rollouts/ID/journal.json, with the plans that it followed beside it."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory / "rollouts"

    def ids(self) -> list[str]:
        """Oldest first."""
        return sorted(path.parent.name for path in self.directory.glob("*/journal.json"))

    def new_journal(self) -> Journal:
        # The count keeps the order when two begin in one second, or the clock is set back.
        counts = [int(found[0]) for name in self.ids() if (found := re.match(r"[0-9]+", name))]
        return Journal(id=f"{max(counts, default=0) + 1:05d}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}")

    def current(self) -> Journal | None:
        """The latest, unless the rollback of an earlier one has left nodes drained."""
        recent = [self.journal(name) for name in reversed(self.ids()[-_RECENT:])]
        return next((each for each in recent if each.undoing and each.drained()), recent[0] if recent else None)

    def journal(self, rollout_id: str) -> Journal:
        if rollout_id not in (ids := self.ids()):
            raise InputError(f"There is no rollout {rollout_id} in {self.directory}. The last are: {ids[-5:]}.")
        path = self.directory / rollout_id / "journal.json"
        advice = "Put back a good copy, or move its folder aside and look for nodes that it left drained."
        try:
            journal = records.load(Journal, records.read_document(path, "journal", SCHEMA, advice))
        except ValueError as error:
            raise InputError(f"The journal {path} is damaged: {error}. {advice}") from None
        if journal.id != rollout_id or not journal.entries:
            raise InputError(f"The journal {path} is damaged: it is empty, or of another rollout. {advice}")
        return journal

    def record(self, journal: Journal, entry: Entry) -> None:
        # The whole file is replaced in one step, so a crash cannot tear it and any damage is real.
        journal.entries.append(entry)
        records.save(self.directory / journal.id / "journal.json", journal)

    def plan(self, journal: Journal, plan_id: str) -> Plan:
        return read_plan(self.directory / journal.id / f"plan-{plan_id}.json")

    def keep_plan(self, journal: Journal, plan: Plan) -> None:
        records.save(self.directory / journal.id / f"plan-{plan.id}.json", plan)

"""Where a rollout stands with each host. It is derived from the journal here, and nowhere else."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal

from .store.journal import BEGINNINGS, Journal, JournalEntry
from .store.plan import SCOPES, Scope

# changing, restoring: it may have been written to, and has not been judged since.
# tried: it has passed as a canary. Its stage judges it again, and undoes it too if that fails.
# soaking: it has passed, and is to be judged again after running jobs.
State = Literal["untouched", "changing", "tried", "soaking", "passed", "restoring", "restored"]


@dataclass
class Backup:
    """A backup on a host, whose changes have not been undone."""

    id: str
    scope: Scope
    # Its place in the journal, which orders a host's backups.
    place: int
    was_opened: bool
    # The plans whose changes it holds, oldest first.
    plans: list[str] = field(default_factory=list)
    # Until its stage has passed, a failed gate restores it.
    has_passed: bool = False
    # Whether it was the host's latest when a gate passed, which shows that its plan's changes were made under it.
    is_filled: bool = False


@dataclass
class Work:
    """A rollout's work on one host, in one scope."""

    verdict: State = "untouched"
    awaits_soak: bool = False
    # Oldest first.
    backups: list[Backup] = field(default_factory=list)
    # The plans followed since the host was last known to be well. The first of them is its baseline: whatever that
    # plan did not know of is new, however many runs later it is found.
    plans: list[str] = field(default_factory=list)

    @property
    def state(self) -> State:
        return "soaking" if self.awaits_soak and self.verdict in ("tried", "passed") else self.verdict

    @property
    def is_unjudged(self) -> bool:
        return self.state in ("changing", "restoring")

    @property
    def is_unfinished(self) -> bool:
        return self.is_unjudged or self.state in ("tried", "soaking")

    @property
    def open_backups(self) -> list[Backup]:
        return [backup for backup in self.backups if not backup.has_passed]


@dataclass(frozen=True)
class Hold:
    """Why a node stays out of service. Unless it is temporary, only a person resumes it."""

    reason: str
    temporary: bool = False


@dataclass
class HostProgress:
    work: dict[Scope, Work] = field(default_factory=lambda: {scope: Work() for scope in SCOPES})
    service: Literal["untouched", "drained", "held", "resumed"] = "untouched"
    # Whether a rollback has it drained.
    is_being_undone: bool = False
    was_self_drained: bool = False
    resumed_at: str | None = None
    hold: Hold | None = None
    # A hold that the scheduler has not been told of yet.
    hold_due: Hold | None = None

    @property
    def may_serve(self) -> bool:
        """A canary of the fleet-wide settings may not: it has values that no other node has yet."""
        return not self.work["rack"].is_unjudged and not self.work["fleet"].is_unfinished


@dataclass(frozen=True)
class Proof:
    """A host has passed its gate, and any soak, with the values of these plans."""

    host: str
    scope: Scope
    plans: tuple[str, ...]


class Progress:
    def __init__(self, journal: Journal, members: Collection[str] | None = None) -> None:
        """With `members`, hosts that have left the inventory are left out."""
        self._members, self._is_undoing = members, False
        self.hosts: dict[str, HostProgress] = {}
        self.proofs: list[Proof] = []
        # Whether Slurm may have reservations of this rollout.
        self.has_reservations = False
        self._entries = 0
        for entry in journal.entries:
            self.add(entry)

    def of(self, host: str) -> HostProgress:
        return self.hosts.get(host) or HostProgress()

    def work(self, scope: Scope) -> dict[str, Work]:
        return {name: host.work[scope] for name, host in self.hosts.items() if host.work[scope].state != "untouched"}

    def unfinished(self, scope: Scope) -> set[str]:
        """Hosts with which an earlier run had not finished, whether or not anything is left to change on them."""
        return {name for name, work in self.work(scope).items() if work.is_unfinished}

    def changed(self, *scopes: Scope) -> set[str]:
        """Hosts with changes that have not been undone."""
        return {name for scope in scopes or SCOPES for name, work in self.work(scope).items() if work.backups}

    @property
    def drained(self) -> set[str]:
        """Nodes that this rollout took out of service, and has neither resumed nor held."""
        return {name for name, host in self.hosts.items() if host.service == "drained"}

    @property
    def drained_to_undo(self) -> set[str]:
        return {name for name in self.drained if self.hosts[name].is_being_undone}

    @property
    def held(self) -> dict[str, Hold]:
        return {name: host.hold for name, host in self.hosts.items() if host.hold}

    @property
    def holds_due(self) -> dict[str, Hold]:
        return {name: host.hold_due for name, host in self.hosts.items() if host.hold_due}

    def add(self, entry: JournalEntry) -> None:
        self._entries += 1
        if entry.event in ("gate failed", "restoring"):
            self.proofs.clear()
        if entry.event in ("reserving", "unreserved"):
            self.has_reservations = entry.event == "reserving"
        if entry.event in BEGINNINGS:
            self._is_undoing = entry.event == "rolling back"
        for name in (name for name in entry.hosts if self._members is None or name in self._members):
            host = self.hosts.setdefault(name, HostProgress())
            if entry.event in ("draining", "changing", "restoring"):
                host.is_being_undone = self._is_undoing
            _follow_service(host, entry)
            if entry.scope:
                self.proofs += self._follow_work(name, host.work[entry.scope], entry, entry.scope)

    def _follow_work(self, host: str, work: Work, entry: JournalEntry, scope: Scope) -> Iterator[Proof]:
        if entry.event == "changing":
            work.verdict, work.awaits_soak = "changing", False
            if all(backup.id != entry.backup_id for backup in work.backups):
                work.backups.append(Backup(str(entry.backup_id), scope, self._entries, entry.backup_opened))
            for plans in (work.plans, work.backups[-1].plans):
                plans += [entry.plan] * (entry.plan not in plans)
        elif entry.event == "restoring":
            work.verdict, work.awaits_soak = "restoring", False
        elif entry.event == "restored":
            work.backups = [backup for backup in work.backups if backup.id != entry.backup_id]
            if not work.open_backups:
                work.verdict, work.plans = "passed" if work.backups else "restored", []
        elif entry.event == "soaking":
            work.awaits_soak = True
        elif entry.event in ("canary passed", "passed", "soaked"):
            _follow_pass(work, entry)
            if work.state in ("tried", "passed") and not entry.unchecked:
                yield Proof(host, scope, tuple(work.plans))
            if work.state == "passed":
                work.plans = []


def _follow_pass(work: Work, entry: JournalEntry) -> None:
    if entry.event == "soaked":
        work.awaits_soak = False
        return
    work.verdict = "passed" if entry.event == "passed" else "tried"
    for backup in work.backups:
        backup.has_passed |= entry.event == "passed"
        backup.is_filled |= backup is work.backups[-1]


def _follow_service(host: HostProgress, entry: JournalEntry) -> None:
    if entry.event == "draining":
        host.service, host.hold, host.was_self_drained = "drained", None, entry.self_drained
    elif entry.event == "released":
        host.service, host.hold, host.resumed_at = "resumed", None, entry.time
        host.was_self_drained = False
    elif entry.event == "holding":
        host.hold_due = Hold(entry.detail, entry.temporary)
        host.was_self_drained |= entry.self_drained
    elif entry.event == "held":
        host.service, host.hold, host.hold_due = "held", Hold(entry.detail, entry.temporary), None
    elif entry.event in ("passed", "canary passed"):
        host.hold_due = None

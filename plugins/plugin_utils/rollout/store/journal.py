"""The journal of one rollout. An entry is on disk before the step that it announces."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ...records import LATER
from ...reports.report import timestamp
from .plan import Scope
from .provenance import operator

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
    "reserving",
    "unreserved",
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
_UNFINISHED = ("running", "rolling back", "paused")


@dataclass(kw_only=True)
class JournalEntry:
    time: str = field(default_factory=timestamp)
    who: str = field(default_factory=operator)
    event: Event
    plan: str
    stage: str | None = None
    scope: Scope | None = None
    hosts: list[str] = field(default_factory=list)
    detail: str = ""
    # With "changing": the name under which each host keeps its old values, and whether it had that backup open by
    # then. The first release opened none, so its absence there may only mean that nothing was written.
    backup_id: str | None = None
    backup_opened: bool = field(default=False, metadata=LATER)
    # With "holding" and "held": a later run of this rollout may resume the nodes, once it finds them right.
    temporary: bool = field(default=False, metadata=LATER)
    # With "draining" and "holding": the nodes had drained themselves, so their own check is to resume them.
    self_drained: bool = field(default=False, metadata=LATER)
    # With a pass: the site's checks did not count on these nodes, so it proves nothing of the new values.
    unchecked: bool = field(default=False, metadata=LATER)
    # With a pass: by host, the faults that it had all the same.
    faults: dict[str, str] = field(default_factory=dict, metadata=LATER)
    # Where a run begins: the inventory's git commit.
    commit: str | None = field(default=None, metadata=LATER)
    # There, and where the fabric passes: the host of the master subnet manager.
    master: str | None = field(default=None, metadata=LATER)


@dataclass(kw_only=True)
class Journal:
    schema: int = SCHEMA
    kind: Literal["journal"] = "journal"
    id: str
    entries: list[JournalEntry] = field(default_factory=list)

    @property
    def state(self) -> str:
        return next((_STATES[entry.event] for entry in reversed(self.entries) if entry.event in _STATES), "running")

    @property
    def unfinished(self) -> bool:
        return bool(self.entries) and self.state in _UNFINISHED

    @property
    def undoing(self) -> bool:
        """Whether its last run was a rollback."""
        beginnings = [entry.event for entry in self.entries if entry.event in BEGINNINGS]
        return beginnings[-1:] == ["rolling back"]

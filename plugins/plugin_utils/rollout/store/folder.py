"""The state folder of one fabric: rollouts/ID/journal.json, with the plans that it followed beside it."""

from __future__ import annotations

import re
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from ....module_utils.core.errors import InputError
from ... import records
from ..progress import Progress
from .journal import SCHEMA, Journal, JournalEntry
from .plan import Plan, read_plan

# How far back to look for a rollback that was interrupted.
_RECENT = 20


class Store:
    def __init__(self, directory: Path, members: Collection[str] | None = None, of: str = "rollouts") -> None:
        """`members` are the inventory's hosts. Admissions have a folder of their own, since none is rolled back."""
        self.members = members
        self.directory = directory / of

    def ids(self) -> list[str]:
        """Oldest first."""
        return sorted(path.parent.name for path in self.directory.glob("*/journal.json"))

    def new_journal(self) -> Journal:
        # The count keeps the order when two begin in one second, or the clock is set back.
        counts = [int(found[0]) for name in self.ids() if (found := re.match(r"[0-9]+", name))]
        return Journal(id=f"{max(counts, default=0) + 1:05d}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}")

    def recent(self) -> list[Journal]:
        """Newest first."""
        return [self.journal(name) for name in reversed(self.ids()[-_RECENT:])]

    def current(self) -> Journal | None:
        """The latest, unless the rollback of an earlier one has left nodes drained."""
        recent = self.recent()
        undoing = (each for each in recent if Progress(each, self.members).drained_to_undo)
        return next(undoing, recent[0] if recent else None)

    def find(self, wanted: str) -> Journal:
        """By its whole id, or by the number that begins it."""
        ids = self.ids()
        found = [name for name in ids if wanted == name or wanted.zfill(5) == name.partition("-")[0]]
        if len(found) != 1:
            last = f"The last are {', '.join((found or ids)[-5:])}." if ids else "Check -i and rollout_state_dir."
            raise InputError(f"There is no {'single ' * bool(found)}rollout {wanted} in {self.directory}. {last}")
        return self.journal(found[0])

    def journal(self, rollout_id: str) -> Journal:
        path = self.directory / rollout_id / "journal.json"
        advice = "Replace it with a good copy, or move its folder aside and look for nodes that it left drained."
        try:
            journal = records.load(Journal, records.read_document(path, "journal", SCHEMA, advice))
        except ValueError as error:
            raise InputError(f"The journal {path} is damaged: {error}. {advice}") from None
        if journal.id != rollout_id or not journal.entries:
            raise InputError(f"The journal {path} is damaged: it is empty, or of another rollout. {advice}")
        return journal

    def record(self, journal: Journal, entry: JournalEntry) -> None:
        # The whole file is replaced in one step, so a crash cannot tear it and any damage is real.
        longer = Journal(id=journal.id, entries=[*journal.entries, entry])
        records.save(self.directory / journal.id / "journal.json", longer)
        journal.entries.append(entry)

    def plan(self, journal: Journal, plan_id: str) -> Plan:
        return read_plan(self.directory / journal.id / f"plan-{plan_id}.json").without_secrets()

    def keep_plan(self, journal: Journal, plan: Plan) -> None:
        mode = 0o644 if plan == plan.without_secrets() else 0o600
        records.save(self.directory / journal.id / f"plan-{plan.id}.json", plan, mode)

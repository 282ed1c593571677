"""The undo log on a host: before each step, the step that undoes it is on disk."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from .errors import HostError, InputError
from .files import exclusively
from .host import Host
from .steps import Step

STATE_DIRECTORY = "/var/lib/railwright"
CHANGE_LOCK = "/run/railwright/change.lock"
SCHEMA = 1


def changing(host: Host) -> AbstractContextManager[None]:
    """Keeps a run apart from the remains of an interrupted one, whose module may still be at work."""
    return exclusively(host.path(CHANGE_LOCK))


def await_change(host: Host) -> None:
    """Lets such a module finish. It writes nothing, so check mode can wait too."""
    if os.path.exists(host.path(CHANGE_LOCK)):
        with changing(host):
            pass


def new_backup_id() -> str:
    return time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())


class Backup:
    """Everything needed to undo the steps that were taken under one id."""

    def __init__(self, host: Host, backup_id: str) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}", backup_id):
            raise InputError(f"backup_id {backup_id!r} is not a plain name. Use letters, digits, '.', '_' and '-'.")
        self.host = host
        self.id = backup_id
        self.path = f"{STATE_DIRECTORY}/backups/{backup_id}.json"

    def apply(self, steps: Sequence[Step]) -> None:
        # Entries stay as they were stored: another module may have written kinds that this one does not ship.
        undo = self._entries()
        for step in steps:
            inverse = step.inverse(self.host)
            undo.insert(0, {"kind": inverse.kind, **vars(inverse)})
            document = {"schema": SCHEMA, "kind": "backup", "undo": undo}
            self.host.write_text(self.path, json.dumps(document, indent=1) + "\n", mode=0o600)
            step.apply(self.host)

    def undo_steps(self) -> list[Step]:
        """Newest first, which is the order to take them in."""
        try:
            return [Step.kinds[entry.pop("kind")](**entry) for entry in self._entries()]
        except (KeyError, TypeError) as error:
            raise self._damaged(error) from error

    @property
    def is_absent(self) -> bool:
        """Whether it was never made here, or is lost. One that has been restored leaves a trace."""
        return not any(self.host.path(each.path).exists() for each in (self, self._overwritten))

    @property
    def _overwritten(self) -> Backup:
        return Backup(self.host, f"{self.id[:120]}.undone")

    def restore(self) -> None:
        """Undo all that can be undone. What this overwrites is itself backed up, so a later edit is not lost."""
        problems = []
        for step in self.undo_steps():
            try:
                self._overwritten.apply([step])
            except HostError as error:
                problems.append(str(error))
        if problems:
            raise HostError(f"Not everything could be restored: {' '.join(problems)}")
        self.host.remove(self.path)

    def _entries(self) -> list[dict[str, Any]]:
        text = self.host.read_text(self.path)
        if text is None:
            return []
        try:
            document = json.loads(text)
            if document["schema"] != SCHEMA:
                raise HostError(f"The backup {self.path} is of format {document['schema']}. Upgrade Railwright.")
            return [dict(entry) for entry in document["undo"]]
        except (ValueError, KeyError, TypeError) as error:
            raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> HostError:
        return HostError(f"The backup {self.path} is damaged ({error!r}). Mend it or move it aside.")

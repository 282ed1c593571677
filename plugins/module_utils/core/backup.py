"""The undo log on a host: before each step, the step that undoes it is on disk."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Optional

from .errors import HostError, InputError
from .files import exclusively
from .host import STATE_DIRECTORY, Host
from .permit import UNLIMITED, Permit
from .steps import Step

CHANGE_LOCK = "/run/railwright/change.lock"
SCHEMA = 1


def changing(host: Host) -> AbstractContextManager[None]:
    """Take the host's change lock. A module from an interrupted run may still be running, and hold it."""
    return exclusively(host.path(CHANGE_LOCK))


def await_change(host: Host) -> None:
    """Wait until the change lock is free. This writes nothing, so it is safe in check mode."""
    if os.path.exists(host.path(CHANGE_LOCK)):
        with changing(host):
            pass


def new_backup_id() -> str:
    return time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())


class Undo(NamedTuple):
    # None where the backup's name already gives the role, and in backups of the first release.
    role: Optional[str]
    step: Step


class Backup:
    """Everything needed to undo the steps that were taken under one id."""

    def __init__(self, host: Host, backup_id: str, permit: Permit = UNLIMITED) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}", backup_id):
            raise InputError(f"backup_id {backup_id!r} is not a plain name. Use letters, digits, '.', '_' and '-'.")
        self.host = host
        self.id = backup_id
        self.permit = permit
        self.path = f"{STATE_DIRECTORY}/backups/{backup_id}.json"

    def apply(self, steps: Sequence[Step], role: Optional[str] = None) -> None:
        """`role` is stored with each step, for a backup that several roles share."""
        # Entries stay as they were stored: another module may have written kinds of step that this one cannot load.
        undo = self._entries()
        for step in steps:
            self.permit.require(self.host)
            undo.insert(0, _stored(step.inverse(self.host), role))
            self._save(undo)
            self.permit.require_time()
            step.apply(self.host)

    def require_opened(self, permit: Permit) -> None:
        """A rollout creates its backups first. A deleted one is not created again: it would wrongly look complete."""
        permit.require(self.host)
        if permit.stage and not self.exists:
            raise HostError(f"The backup {self.path} has been deleted, so the change was not made.")

    def undo_steps(self) -> list[Step]:
        """Newest first, which is the order to take them in."""
        return [each.step for each in self.undo_log()]

    def undo_log(self) -> list[Undo]:
        try:
            return [Undo(entry.pop("role", None), Step.kinds[entry.pop("kind")](**entry)) for entry in self._entries()]
        except (KeyError, TypeError) as error:
            raise self._damaged(error) from error

    def keep(self, undo: Sequence[Undo]) -> None:
        """Replace the backup's steps. An empty backup shows later that nothing was changed and nothing was lost."""
        self._save([_stored(step, role) for role, step in undo])

    @property
    def exists(self) -> bool:
        return self.host.path(self.path).exists()

    @property
    def is_absent(self) -> bool:
        """Whether it was never made here, or is lost. One that has been restored leaves a trace."""
        return not any(each.exists for each in (self, self.restored, self._overwritten))

    @property
    def restored(self) -> Backup:
        """Where its steps are kept once they have been taken, so that the host can be read back against them."""
        return Backup(self.host, f"{self.id[:118]}.restored")

    @property
    def _overwritten(self) -> Backup:
        return Backup(self.host, f"{self.id[:120]}.undone", self.permit)

    def restore(self) -> None:
        """Undo all that can be undone. What this overwrites is itself backed up, so a later edit is not lost."""
        log, problems = self.undo_log(), []
        for role, step in log:
            try:
                self._overwritten.apply([step], role)
            except HostError as error:
                problems.append(str(error))
        if problems:
            raise HostError(f"Not everything could be restored: {' '.join(dict.fromkeys(problems))}")
        if self.exists:
            self.restored.keep(log)
            self.host.remove(self.path)

    def _save(self, undo: list[dict[str, Any]]) -> None:
        document = {"schema": SCHEMA, "kind": "backup", "undo": undo}
        self.host.write_text(self.path, json.dumps(document, indent=1) + "\n", mode=0o600)

    def _entries(self) -> list[dict[str, Any]]:
        text = self.host.read_text(self.path)
        if text is None:
            return []
        try:
            document = json.loads(text)
            if document["schema"] != SCHEMA:
                raise HostError(f"The backup {self.path} has format {document['schema']}. Upgrade Railwright.")
            return [dict(entry) for entry in document["undo"]]
        except (ValueError, KeyError, TypeError) as error:
            raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> HostError:
        return HostError(f"The backup {self.path} is damaged ({error!r}). Replace it with a good copy, or rename it.")


def _stored(step: Step, role: Optional[str]) -> dict[str, Any]:
    return {"kind": step.kind, **vars(step), **({"role": role} if role else {})}

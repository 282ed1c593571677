"""The backups that the journal says a host has, held against those that it does have."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ...module_utils.core.assessment import Change
from ...module_utils.opensm.undoable import OPENSM_SUFFIX, SECRETS_SUFFIX, SHARP_SUFFIX
from ...module_utils.sharp.service import UNIT
from ..bridge.results import BackupsAnswer
from ..bridge.run_state import Order
from .context import Rollout
from .progress import Backup
from .store.plan import Scope

# Changes that leave nothing in a backup.
_WITHOUT_A_STEP = ("OpenSM", "the last change")


def names_of(backup_id: str, scope: Scope) -> list[str]:
    """On a subnet manager each role keeps its own. They are in the order to undo them in."""
    suffixes = (SHARP_SUFFIX, OPENSM_SUFFIX, SECRETS_SUFFIX) if scope == "fabric" else ("",)
    return [backup_id + suffix for suffix in suffixes]


def newest_first(rollout: Rollout, host: str, scopes: Iterable[Scope]) -> list[Backup]:
    backups = [backup for scope in scopes for backup in rollout.progress.of(host).work[scope].backups]
    return sorted(backups, key=lambda backup: backup.place, reverse=True)


def to_undo(rollout: Rollout, host: str) -> list[Backup]:
    """What a restore of the stage in hand takes, newest first. In a rollout, that is only what has yet to pass."""
    scope = rollout.stage.scope
    if not rollout.is_undoing:
        return rollout.progress.of(host).work[scope].open_backups[::-1]
    return newest_first(rollout, host, ("fleet", "rack") if scope == "rack" else (scope,))


def planned_changes(rollout: Rollout, host: str, backup: Backup) -> list[Change]:
    return [change for plan_id in backup.plans for change in rollout.stored_plan(plan_id).changes(host, backup.scope)]


def order_to_read(rollout: Rollout, host: str, backups: Sequence[Backup]) -> Order:
    return Order(
        backups_to_undo=[backup.id for backup in backups],
        backup_names=[name for backup in backups for name in names_of(backup.id, backup.scope)],
        planned={
            name: {change.target: change.after for change in planned_changes(rollout, host, backup)}
            for backup in backups
            if not backup.was_opened
            for name in names_of(backup.id, backup.scope)
        },
    )


def lost_backup(rollout: Rollout, host: str, backups: Sequence[Backup], answer: BackupsAnswer) -> str | None:
    """Why these backups can no longer be undone, as after a reinstall."""
    for backup in backups:
        if any(set(names) <= set(answer.absent) for names in _must_exist(rollout, host, backup)):
            return f"its backup {backup.id} is gone"
    return None


def left_to_undo(answer: BackupsAnswer) -> list[Change]:
    """Without sharp_am, whose place depends on who is master."""
    return [change for change in answer.changes if change.target != UNIT]


def _must_exist(rollout: Rollout, host: str, backup: Backup) -> list[list[str]]:
    """Sets of names, of each of which the host must have one."""
    if backup.was_opened:
        return [[name] for name in names_of(backup.id, backup.scope)]
    # The first release made a backup only at its first write, and could journal a second for work that was done.
    earlier = [each for each in rollout.progress.of(host).work[backup.scope].backups if each.place < backup.place]
    if not backup.is_filled or any(set(backup.plans) <= set(each.plans) for each in earlier):
        return []
    changes = planned_changes(rollout, host, backup)
    writes = [change for change in changes if change.impact != "reboot" and change.target not in _WITHOUT_A_STEP]
    if backup.scope != "fabric":
        return [[backup.id]] * bool(writes)
    sharp, *opensm = names_of(backup.id, backup.scope)
    # Which host got sharp_am depended on the election, so only its settings are sure to have been written.
    roles = {change.role for change in writes if change.target != UNIT}
    return [opensm] * ("opensm" in roles) + [[sharp]] * ("sharp" in roles)

"""Changes SHARP on one subnet manager host, and undoes that."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..core.assessment import Assessment
from ..core.backup import Backup, changing
from ..core.errors import HostError
from ..core.findings import APPLY_FABRIC
from ..core.host import Host
from ..core.module import describe
from ..core.permit import UNLIMITED, Permit
from ..core.services import control, read_unit
from ..core.steps import RunCommand, WriteFile
from ..opensm.change import refuse_if_blocked
from ..opensm.detached import run_detached
from ..opensm.log import MASTER
from ..opensm.logfile import mark_end
from ..opensm.observe import UNKNOWN_STATE, Observed
from ..opensm.undoable import SHARP_SUFFIX, backup_name
from .judge import ON
from .service import LOG, UNIT, UNPROVED, SetManager, await_settled
from .settings import Settings


def change(
    host: Host,
    settings: Settings,
    assess: Callable[[], Assessment],
    *,
    backup_id: str,
    check_mode: bool,
    permit: Permit = UNLIMITED,
) -> dict[str, Any]:
    backup = Backup(host, backup_id + SHARP_SUFFIX)

    def look() -> tuple[Assessment, dict[str, Any]]:
        assessment = assess()
        refuse_if_blocked(assessment)
        diff = [step.diff(host) for step in assessment.steps]
        return assessment, {**describe(assessment), "changed": bool(assessment.steps), "diff": diff}

    def act() -> dict[str, Any]:
        with changing(host):
            assessment, result = look()
            if not assessment.steps:
                return result
            backup.require_opened(permit)
            if isinstance(assessment.steps[0], RunCommand):  # Only the unit can tell which file sharp_am reads.
                backup.apply(assessment.steps[:1])
                assessment = assess()
            _take_steps(host, settings, assessment, backup)
            after = describe(assess())
        return {**result, "findings": after["findings"], "facts": after["facts"], "backup_id": backup_id}

    return look()[1] if check_mode else run_detached(act)


def _take_steps(host: Host, settings: Settings, assessment: Assessment, backup: Backup) -> None:
    starts = SetManager(run=True) in assessment.steps
    if starts and not assessment.facts["sharp"]["in_opensm"]:
        raise HostError(f"The master subnet manager has not loaded sharp_enabled 2. Change OpenSM too: {APPLY_FABRIC}")
    mark = mark_end(host, LOG)
    starts_or_stops = any(isinstance(step, SetManager) for step in assessment.steps)
    backup.apply([*[WriteFile(UNPROVED, "" if starts else None)] * starts_or_stops, *assessment.steps])
    if starts:
        await_settled(host, settings.settle_time, mark)


def stop_for_restore(
    host: Host, backup_ids: Sequence[str], check_mode: bool, permit: Permit = UNLIMITED
) -> dict[str, Any]:
    """sharp_am is stopped first, since restoring OpenSM may turn SHARP off.

    `backup_ids` are newest first, here and in `restore`.
    """
    undo = [step for name in backup_ids for step in Backup(host, name + SHARP_SUFFIX).undo_steps()]
    # If a subnet manager undid its own change, the master may have moved to another host meanwhile.
    opensm_backups = [backup_name(name) + suffix for name in backup_ids for suffix in ("", ".undone")]
    touched = bool(undo) or any(Backup(host, name).undo_steps() for name in opensm_backups)
    unit = read_unit(host, UNIT)
    earlier = [step.was_in_use for step in undo if isinstance(step, SetManager)]
    in_use = earlier[-1] if earlier else unit.active or unit.enabled
    stops = bool(earlier) and unit.active
    if stops and not check_mode:
        permit.require(host)
        control(host, "stop", UNIT)
    facts = {"touched": touched, "was_in_use": in_use}
    return {**describe(Assessment(facts={"sharp": facts})), "changed": stops}


def restore(
    host: Host,
    settings: Settings,
    seen: Observed,
    *,
    backup_ids: Sequence[str],
    resume: bool,
    check_mode: bool,
    permit: Permit = UNLIMITED,
) -> dict[str, Any]:
    """With `resume`, sharp_am then runs on the master, whichever host that is now."""

    def pending() -> list[Backup]:
        return [backup for name in backup_ids if (backup := Backup(host, name + SHARP_SUFFIX)).undo_steps()]

    def act() -> dict[str, Any]:
        with changing(host):
            permit.require(host)
            changed = bool(pending())
            for backup in pending():
                backup.restore()
            unit = read_unit(host, UNIT)
            should_run = seen.state == MASTER and seen.running_keys.get("sharp_enabled") == ON
            is_misplaced = seen.state != UNKNOWN_STATE and (
                not unit.active if should_run else unit.active or unit.enabled
            )
            if resume and unit.exists and is_misplaced:
                mark, changed = mark_end(host, LOG), True
                SetManager(should_run).apply(host)
                if should_run:
                    await_settled(host, settings.settle_time, mark)
        return {"changed": changed}

    outcome = {"changed": bool(pending())} if check_mode else run_detached(act)
    return {**describe(Assessment()), **outcome}

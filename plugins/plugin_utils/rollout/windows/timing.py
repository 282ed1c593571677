"""The window guard: work starts only if it, its check and its undoing fit in what is left."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from ....module_utils.core.errors import InputError
from ...inventory.hostnames import fold
from ..context import Rollout, Stop
from ..declarations import schedule_in_rack
from ..store.plan import Scope, Stage
from .schedule import ALWAYS, Schedule, local_time, next_fit, spoken
from .syntax import EXAMPLE

HOW_TO_DECLARE = (
    f"Add to group_vars/all:\n  rollout_windows:\n    - {EXAMPLE}\nor, for any time:\n  rollout_windows: always"
)


def node_schedule(rollout: Rollout, host: str) -> Schedule | None:
    return schedule_in_rack(rollout.settings, rollout.of(host), rollout.site.of(host))


def fabric_schedule(rollout: Rollout) -> Schedule | None:
    hosts = rollout.site.group("subnet_managers")[:1] + rollout.site.group("gpu_nodes")[:1]
    schedules = (rollout.of(host).schedule(rollout.settings.fabric_windows) for host in hosts)
    return next((schedule for schedule in schedules if schedule), None)


def schedules_for(rollout: Rollout, scope: Scope, hosts: Sequence[str]) -> list[Schedule]:
    """All that must be open. Racks' own windows may never meet, so fleet-wide work takes the fabric's."""
    found: dict[str, Schedule | None]
    if scope == "rack":
        found = {host: node_schedule(rollout, host) for host in hosts}
    elif (fabric := fabric_schedule(rollout)) is None:
        found = dict.fromkeys(hosts)
    else:
        found = {host: Schedule(fabric.windows, rollout.of(host).freezes) for host in hosts}
        found[""] = fabric  # Its own freezes, whichever hosts the stage has.
    if without := [host for host, schedule in found.items() if schedule is None]:
        raise InputError(f"No maintenance window is declared for {fold(without)}. {HOW_TO_DECLARE}")
    return list(dict.fromkeys(schedule for schedule in found.values() if schedule))


def always_open_notes(rollout: Rollout, stages: Sequence[Stage]) -> list[str]:
    unguarded = set()
    for stage in stages:
        for host in stage.hosts:
            schedule = node_schedule(rollout, host) if stage.scope == "rack" else fabric_schedule(rollout)
            if schedule and ALWAYS in schedule.windows:
                unguarded.add(host)
    note = (
        f"The maintenance window is `always` for {fold(unguarded)}, so the work starts at once, at any time of day"
        " outside a freeze. To restrict that, declare windows in rollout_windows."
    )
    return [note] if unguarded else []


def opening(rollout: Rollout, hosts: Sequence[str], now: datetime) -> float:
    """When a rack's window next opens, for putting racks in order."""
    try:
        span = next_fit(
            schedules_for(rollout, "rack", hosts), now, timedelta(seconds=2 * rollout.settings.stage_duration)
        )
    except InputError:  # Refused later, together with whatever else is undeclared.
        return math.inf
    return span.start.timestamp() if span else math.inf


def time_to_spare(rollout: Rollout, stage: Stage) -> float:
    """Seconds by which the stage could start later and still fit. Stops the rollout if it does not fit now."""
    if rollout.settings.override_reason:
        return math.inf
    now, need = datetime.now(UTC), timedelta(seconds=2 * stage.seconds)
    schedules = schedules_for(rollout, stage.scope, stage.hosts)
    span = next_fit(schedules, now, need)
    if span and span.start <= now:
        return (span.end - now - need).total_seconds()
    needs = f"{stage.name} needs {spoken(need.total_seconds())} of a maintenance window, to change, check and undo"
    if span is None:
        raise Stop("paused", f"{needs}, and no window that long lies ahead. Declare one in rollout_windows.")
    when = local_time(span.start, schedules[0].zone)
    raise Stop("paused", f"{needs}. The next opens {when}.", resume_at=span.start.isoformat(), temporary=True)


def closing_time(rollout: Rollout, stage: Stage) -> float | None:
    """When the stage's window closes, in seconds since 1970: 0 if it is closed, and None if it is overridden."""
    if rollout.settings.override_reason:
        return None
    now = datetime.now(UTC)
    span = next_fit(schedules_for(rollout, stage.scope, stage.hosts), now, timedelta(seconds=1))
    return span.end.timestamp() if span and span.start <= now else 0


def spare_in_any(rollout: Rollout, stages: Sequence[Stage]) -> dict[str, float]:
    """The time to spare, by node, of those stages that fit now. If none does, stops for the one that opens first."""
    spare: dict[str, float] = {}
    stops = []
    for stage in stages:
        try:
            spare |= dict.fromkeys(stage.hosts, time_to_spare(rollout, stage))
        except Stop as stop:
            stops.append(stop)
    if stops and not spare:
        raise min(stops, key=lambda stop: (not stop.outcome.resume_at, stop.outcome.resume_at or ""))
    return spare

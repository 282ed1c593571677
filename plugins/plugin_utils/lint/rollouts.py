"""What would stop or pause a rollout, as far as the inventory tells."""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from ...module_utils.core.findings import Finding
from ..inventory import checks
from ..inventory.racks import rack_identity, rack_of
from ..inventory.site import Site
from ..rollout.connections import scheduler_groups
from ..rollout.declarations import check_names, schedule_in_rack
from ..rollout.planning.stages import node_stage_seconds
from ..rollout.settings import SchedulerSettings, Settings, fabric_settings, host_settings, scheduler_settings
from ..rollout.windows.schedule import Schedule, next_fit, spoken

_MOMENT = timedelta(seconds=1)


def named_racks(site: Site, members: Sequence[Site]) -> list[Finding]:
    check_names(fabric_settings(site), site)
    return []


def windows(site: Site, members: Sequence[Site]) -> Iterator[Finding]:
    """An inventory with no window at all is one for drift alone."""
    settings = fabric_settings(site)
    stages = list(_stages(settings, members))
    if all(schedule is None for schedules, _ in stages for schedule in schedules.values()):
        return
    judge = functools.cache(functools.partial(_judge_schedule, datetime.now(UTC)))
    for schedules, seconds in stages:
        alone = [replace(each, host=host) for host in schedules if (each := judge(schedules[host], seconds))]
        yield from alone or _judge_together(schedules, seconds)
    if any(scheduler_settings(site.of(hosts[0])).scheduler is None for hosts in scheduler_groups(site)):
        message = "Windows are declared but rollout_scheduler is not, so a rollout would change no node."
        fix = "Set rollout_scheduler to slurm, kubernetes, command or none."
        yield checks.CONTRADICTION("advice", message, subject="rollout_scheduler", fix=fix)


def contradictions(site: Site, members: Sequence[Site]) -> Iterator[Finding]:
    settings = fabric_settings(site)
    if settings.override_reason:
        message = "rollout_override_reason lets every rollout ignore windows and freezes."
        yield checks.CONTRADICTION("advice", message, fix="Remove it, and give --override-window for one run.")
    yield from _without_effect(settings, [scheduler_settings(site.of(hosts[0])) for hosts in scheduler_groups(site)])
    if settings.max_unavailable and settings.take == "rack":
        racks = Counter(rack_identity(str(rack_of(site.of(name)))) for name in site.group("gpu_nodes"))
        allowed, largest = settings.max_unavailable.of(racks.total()), max(racks.values(), default=0)
        if largest > allowed:
            message = f"rollout_max_unavailable allows {allowed} nodes, but one rack has {largest}."
            yield checks.CONTRADICTION("advice", message, fix="Raise it, or set rollout_take: node.")


def _without_effect(settings: Settings, schedulers: Sequence[SchedulerSettings]) -> Iterator[Finding]:
    kinds = {each.scheduler for each in schedulers}
    needs = {
        "rollout_reserve": (settings.reserve, {"slurm"}),
        "rollout_evict": (any(each.evict for each in schedulers), {"kubernetes"}),
        "rollout_take": (settings.take == "node", {"slurm", "kubernetes", "command"}),
        "rollout_fabric_drain": (settings.fabric_drain, {"slurm", "kubernetes", "command"}),
    }
    for name, (is_set, able) in needs.items():
        if is_set and not kinds & able:
            message = f"{name} does nothing, since no GPU node has rollout_scheduler: {' or '.join(sorted(able))}."
            yield checks.CONTRADICTION("advice", message, subject=name, fix="Remove it, or declare the scheduler.")


def _stages(settings: Settings, members: Sequence[Site]) -> Iterator[tuple[dict[str, Schedule | None], int]]:
    """The hosts that change together, each with its windows, and how long they take."""
    racks: dict[str, dict[str, Schedule | None]] = defaultdict(dict)
    for member in members:
        if member.belongs_to("gpu_nodes"):
            rack = rack_identity(str(rack_of(member)))
            racks[rack][member.host] = schedule_in_rack(settings, host_settings(member), member)
        elif member.belongs_to("subnet_managers"):
            yield {member.host: host_settings(member).schedule(settings.fabric_windows)}, settings.fabric_duration
    for schedules in racks.values():
        yield schedules, node_stage_seconds(settings, len(schedules), settings.gate_benchmarks)


def _judge_together(schedules: Mapping[str, Schedule | None], seconds: int) -> list[Finding]:
    different = list(dict.fromkeys(filter(None, schedules.values())))
    if len(different) == 1 or next_fit(different, datetime.now(UTC), timedelta(seconds=2 * seconds)):
        return []
    message = f"The nodes of a rack change together, but their windows are never all open for {spoken(2 * seconds)}."
    return [checks.WINDOWS("fault", message, host=host) for host in schedules]


def _judge_schedule(now: datetime, schedule: Schedule | None, seconds: int) -> Finding | None:
    if schedule is None:
        return checks.WINDOWS("advice", "No maintenance window is declared for this host, though one is for others.")
    if next_fit([schedule], now, timedelta(seconds=2 * seconds)):
        return None
    # Only advice where time alone has made it so: an inventory that passed yesterday has no error today.
    ahead = next_fit([schedule], now, _MOMENT)
    if ahead is None or (ahead.start <= now and not next_fit([schedule], ahead.end, _MOMENT)):
        return checks.WINDOWS("advice", "No maintenance window lies ahead: each is over, or lies in a freeze.")
    need = spoken(2 * seconds)
    return checks.WINDOWS("fault", f"A stage needs {need} to change, check and undo, and no window is that long.")

"""What `railwright windows`, `status` and `unlock` ask of the inventory and the lock's hosts."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from typing import Any

from ...module_utils.core.errors import HostError, InputError
from .. import records
from ..hostnames import fold
from . import lock, timing
from .context import Rollout
from .windows import Schedule, local_time, upcoming


def windows(rollout: Rollout) -> dict[str, Any]:
    sharing: dict[Schedule | None, list[str]] = {}
    chosen = set(rollout.task.play_hosts)
    for host in (host for host in rollout.site.group("gpu_nodes") if host in chosen):
        sharing.setdefault(timing.node_schedule(rollout, host), []).append(host)
    schedules = [("fabric", timing.fabric_schedule(rollout)), *((fold(hosts), each) for each, hosts in sharing.items())]
    if not any(schedule for _, schedule in schedules):
        raise InputError(f"No maintenance window is declared. {timing.HOW_TO_DECLARE}")
    now, count = datetime.now(UTC).replace(microsecond=0), int(rollout.task.arguments["count"])
    return {"railwright_windows": [_openings(name, schedule, now, count) for name, schedule in schedules]}


def find_lock(rollout: Rollout) -> None:
    rollout.state.lock_hosts = lock.lock_hosts(rollout)


def read_lock(rollout: Rollout) -> None:
    """Note who holds the lock on one host. Given the holder's id, release it there first."""
    arguments = rollout.task.arguments
    options = {"state": "released", "holder": {"id": arguments["release"]}} if arguments.get("release") else {}
    try:
        result = rollout.task.execute("fabric_lock", {"state": "query", **options})
        holder = result["holder"] and {**result["holder"], "dead": lock.is_dead(result["holder"])}
        rollout.state.locks[arguments["host"]] = {"holder": holder, "released": bool(result.get("changed"))}
    except HostError as error:
        rollout.state.locks[arguments["host"]] = {"error": str(error)}


def status(rollout: Rollout) -> dict[str, Any]:
    wanted = rollout.task.arguments.get("rollout")
    journal = rollout.store.journal(wanted) if wanted else rollout.store.current()
    document = {"journal": records.dump(journal), "rollouts": rollout.store.ids(), "locks": rollout.state.locks}
    return {"railwright_status": json.dumps(document)}


def locks(rollout: Rollout) -> dict[str, Any]:
    return {"railwright_locks": rollout.state.locks}


def _openings(name: str, schedule: Schedule | None, now: datetime, count: int) -> dict[str, Any]:
    spans = [
        {
            "start": start.isoformat(),
            "end": end and end.isoformat(),
            "open_now": start <= now,
            "local_start": local_time(start, schedule.zone),
            "local_end": end and local_time(end, schedule.zone),
        }
        for start, end in (upcoming(schedule, now, count) if schedule else [])
        if schedule
    ]
    return {"for": name, "declared": schedule is not None, "windows": spans}

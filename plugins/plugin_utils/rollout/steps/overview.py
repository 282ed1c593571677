"""What `windows`, `status`, `unlock`, `drift` and `--wait` ask of the inventory, the lock and the scheduler."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from typing import Any

from ....module_utils.core.errors import HostError, InputError
from ....module_utils.rollout import checks
from ... import records
from ...bridge.requests import awaited_in
from ...bridge.run_state import Awaited, RunState
from ...bridge.task import Task
from ...inventory.hostnames import fold
from ...reports.report import Report
from ...survey.results import collect, drift_report
from ..context import Rollout
from ..progress import Progress
from ..store.journal import Journal
from ..windows import timing
from ..windows.schedule import Schedule, local_time, upcoming
from . import accounting, lock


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


def find_hosts(rollout: Rollout) -> None:
    """Where the lock is kept and the scheduler is asked. After a survey, only a node that has answered is asked."""
    state, nodes = rollout.state, set(rollout.gpu_nodes) & set(rollout.task.play_hosts)
    state.lock_hosts = lock.lock_hosts(rollout)
    if rollout.task.arguments.get("surveyed"):
        state.unreachable = [name for name in nodes if rollout.results.reading(name, "gpu_nodes").silence]
        if not rollout.scheduler.drainable or len(state.unreachable) == len(nodes):
            return
    rollout.choose_scheduler_hosts()


def read_lock(rollout: Rollout) -> None:
    """Note who holds the lock on one host. Given the holder's id, release it there first."""
    arguments = rollout.task.arguments
    options = {"state": "released", "holder": {"id": arguments["release"]}} if arguments.get("release") else {}
    try:
        result = rollout.execute("fabric_lock", {"state": "query", **options})
        holder = result["holder"] and {**result["holder"], "dead": lock.is_dead(result["holder"])}
        rollout.state.locks[arguments["host"]] = {"holder": holder, "released": bool(result.get("changed"))}
    except HostError as error:
        rollout.state.locks[arguments["host"]] = {"error": str(error)}


def look(rollout: Rollout) -> dict[str, Any]:
    """Whether a pause still has its cause."""
    awaited = records.load(Awaited, awaited_in(rollout.site))
    if awaited.holder:
        holders = [each["holder"] for each in rollout.state.locks.values() if each.get("holder")]
        return {"railwright_lasts": any(each.get("id") == awaited.holder and not each["dead"] for each in holders)}
    nodes = rollout.scheduler.states([*awaited.out_of_service, *awaited.starting], jobs=False)
    is_down = [not nodes[host].in_service for host in awaited.out_of_service]
    return {"railwright_lasts": all(is_down) and all(nodes[host].starting for host in awaited.starting)}


def status(rollout: Rollout) -> dict[str, Any]:
    wanted = rollout.task.arguments.get("rollout")
    journal = rollout.store.find(str(wanted)) if wanted else rollout.store.current()
    progress, state = Progress(journal or Journal(id="")), rollout.state
    document = {
        "journal": records.dump(journal),
        "rollouts": rollout.store.ids(),
        "locks": state.locks,
        "drained": sorted(progress.drained),
        "held": {host: hold.reason for host, hold in progress.held.items()},
        "out_of_service": {
            host: {"rollout": node.rollout, "reason": node.reason} for host, node in state.left_nodes.items()
        },
    }
    is_abandoned = any(node.is_abandoned for node in state.left_nodes.values()) and not _is_running(state)
    remarks = {"lines": _left_lines(state), "is_abandoned": is_abandoned}
    return {"railwright_status": json.dumps(document), "railwright_left_nodes": remarks}


def cluster_report(task: Task, deep: bool) -> Report:
    """Drift's report: the survey, and the nodes that a rollout has left out of service."""
    survey, state = collect(task, task.play_hosts), RunState.load(task.directory)
    if state.outcome:
        survey.findings.append(checks.DRAINED("unknown", state.outcome.message))
    survey.findings += accounting.left_findings(state, task.play_hosts, _is_running(state))
    return drift_report(task, survey, deep, state.other_gpu_nodes, state.slurm_topology)


def _left_lines(state: RunState) -> list[str]:
    return accounting.left_lines(state) + ([state.outcome.message] if state.outcome else [])


def _is_running(state: RunState) -> bool:
    return any(each.get("holder") and not each["holder"]["dead"] for each in state.locks.values())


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

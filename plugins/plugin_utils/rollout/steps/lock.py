"""One rollout at a time for a fabric. The lock is kept on its subnet managers, where every controller sees it."""

from __future__ import annotations

import os
import socket
from pathlib import Path
from typing import Any

from ...bridge.run_state import Awaited
from ...bridge.task import UnreachableError
from ...inventory.hostnames import fold
from ...reports.report import timestamp
from ..context import Rollout, Stop
from ..store.provenance import operator


def new_holder() -> dict[str, Any]:
    run = os.getppid()  # A task runs in a worker, which ansible-playbook forked.
    return {"id": os.urandom(4).hex(), "who": operator(), "since": timestamp(), **_process(run)}


def is_dead(holder: dict[str, Any]) -> bool:
    """True only for a run on this very controller that has ended. Of another controller nothing can be known."""
    here = _process(int(holder.get("pid", 0)))
    if not here["controller"] or any(holder.get(key) != here[key] for key in ("controller", "user_id")):
        return False
    return bool(
        holder.get("boot") != here["boot"]
        or (holder.get("pids") == here["pids"] and holder.get("started") != here["started"])
    )


def lock_hosts(rollout: Rollout) -> list[str]:
    """Every controller tries them in this order, so of two that start together one gets the first."""
    site = rollout.site
    return sorted(rollout.settings.lock_hosts or site.group("subnet_managers") or sorted(site.group("gpu_nodes"))[:3])


def describe(holder: dict[str, Any]) -> str:
    return f"{holder.get('id')}, started by {holder.get('who')} at {holder.get('since')}"


def take(rollout: Rollout) -> None:
    host, state = rollout.task.arguments["host"], rollout.state
    try:
        other = _call(rollout, "held")
        if other and is_dead(other):
            other = _call(rollout, "held", replace=other["id"])
    except UnreachableError:
        return
    if other:
        raise Stop(
            "paused",
            f"Another rollout holds the fabric: {describe(other)}. Wait for it to end. If you know that it is dead,"
            f" run `railwright unlock {other.get('id')}`.",
            temporary=True,
            awaited=Awaited(holder=other.get("id")),
        )
    state.locked.append(host)


def require_taken(rollout: Rollout) -> None:
    if rollout.state.lock_hosts and not rollout.state.locked:
        hosts = fold(rollout.state.lock_hosts)
        raise Stop("paused", f"The fabric's lock is kept on {hosts}, and none answers. See rollout_lock_hosts.")


def confirm(rollout: Rollout) -> None:
    """Stop if someone has released this run's lock, taking it for dead."""
    try:
        holder = _call(rollout, "query")
    except UnreachableError:
        return
    if not holder or holder["id"] != rollout.state.holder["id"]:
        rollout.state.rollout_id = None  # The journal may be another run's by now.
        raise Stop("paused", "This rollout's lock was released by someone else, so it stops here.")


def release(rollout: Rollout) -> None:
    try:
        _call(rollout, "released")
    except UnreachableError as error:
        rollout.task.warn(f"The lock stays until the next run from this controller, or `railwright unlock`: {error}")


def _call(rollout: Rollout, state: str, replace: str | None = None) -> dict[str, Any] | None:
    """Whoever holds the lock afterwards, unless taking it made that this run."""
    options = {"state": state, "holder": rollout.state.holder, "replace": replace}
    holder: dict[str, Any] | None = rollout.execute("fabric_lock", options)["holder"]
    return None if state == "held" and holder and holder["id"] == rollout.state.holder["id"] else holder


def _process(pid: int) -> dict[str, Any]:
    """What tells one process from any other, on any machine, before or after a reboot."""
    fields = _read(f"/proc/{pid}/stat").rpartition(")")[2].split()
    boot = _read("/proc/sys/kernel/random/boot_id")
    return {
        "controller": boot and f"{socket.gethostname()} {_read('/etc/machine-id') or boot}",
        "boot": boot,
        "pids": os.readlink("/proc/self/ns/pid") if boot else "",
        # /proc may hide another user's processes, which must not pass for dead.
        "user_id": os.getuid(),
        "pid": pid,
        "started": fields[19] if fields and fields[0] != "Z" else None,
    }


def _read(path: str) -> str:
    try:
        return Path(path).read_text().strip()
    except OSError:
        return ""

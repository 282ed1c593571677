"""The look at the fabric before each stage of nodes. After a failover, sharp_am no longer runs on the master."""

from __future__ import annotations

from ....module_utils.core.errors import HostError
from ....module_utils.opensm.log import MASTER
from ..context import Rollout, Stop


def find_master(rollout: Rollout) -> None:
    """Among the subnet managers that --limit leaves out."""
    host = rollout.task.arguments["host"]
    if rollout.state.master is None and _role(rollout, host) == MASTER:
        rollout.state.master = host


def expect_master(rollout: Rollout, plan_id: str) -> None:
    """A saved plan goes on only with the master that it has had so far, or that its own fabric stage made."""
    state = rollout.state
    masters = [entry.master for entry in rollout.journal.entries if entry.plan == plan_id and entry.master]
    state.master = masters[-1] if masters else state.master
    state.watched_managers = [state.master] if state.master and rollout.plan.stages else []


def watch_master(rollout: Rollout) -> None:
    host = rollout.task.arguments["host"]
    if (role := _role(rollout, host)) != MASTER:
        raise Stop(
            "paused",
            f"{host} was the master subnet manager, and is now {role}. Check the fabric with `railwright drift`."
            " A new `railwright apply`, without a saved plan, then repairs it and continues the rollout.",
        )


def _role(rollout: Rollout, host: str) -> str:
    options = {name: rollout.site.of(host).get(f"opensm_{name}") for name in ("config_file", "service")}
    try:
        return str(rollout.execute("opensm_info", {"opensm": options})["facts"]["opensm"]["state"])
    except HostError as error:
        return f"not readable ({error})"

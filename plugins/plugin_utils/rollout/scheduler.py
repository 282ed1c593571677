"""The job scheduler, in the inventory's host names."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ...module_utils.core.errors import InputError
from .. import records
from ..hostnames import fold
from .context import Rollout

HOW_TO_DECLARE = (
    "Nodes are drained before they change, but no scheduler is declared. Add to group_vars/all:\n"
    "  rollout_scheduler: slurm    # or command, or none"
)


@dataclass
class NodeState:
    in_service: bool
    busy: bool
    # Why it is out of service, where the scheduler says.
    reason: str | None = None


def drain_reason(rollout_id: str) -> str:
    return f"railwright {rollout_id}: maintenance"


def states(rollout: Rollout, hosts: Iterable[str], *, jobs: bool = True) -> dict[str, NodeState]:
    """Hosts that the scheduler does not know are left out. Without `jobs`, a site's wait command is not run."""
    return _ask(rollout, "query", hosts, jobs=jobs)


def require_known(known: dict[str, NodeState], hosts: Iterable[str]) -> None:
    if strangers := [host for host in hosts if host not in known]:
        raise InputError(
            f"The scheduler does not know {fold(strangers)}, so it cannot drain there. Set rollout_scheduler_name on"
            " each to the name that it has in the scheduler."
        )


def drain(rollout: Rollout, hosts: Iterable[str], reason: str | None = None) -> dict[str, NodeState]:
    """A node that someone else has taken out of service keeps their reason."""
    return _ask(rollout, "drained", hosts, reason)


def resume(rollout: Rollout, hosts: Iterable[str]) -> dict[str, NodeState]:
    """A node whose reason someone has changed since is theirs, and stays out of service."""
    return _ask(rollout, "resumed", hosts)


def _ask(
    rollout: Rollout, state: str, hosts: Iterable[str], reason: str | None = None, *, jobs: bool = False
) -> dict[str, NodeState]:
    names = {rollout.of(host).scheduler_name: host for host in hosts}
    if not names or rollout.settings.scheduler in (None, "none"):
        return {host: NodeState(in_service=True, busy=False) for host in names.values()}
    ours = drain_reason(rollout.state.rollout_id or "")
    options: dict[str, Any] = {
        "scheduler": rollout.settings.scheduler,
        "commands": {
            name: argv for name, argv in rollout.settings.scheduler_commands.items() if jobs or name != "wait"
        },
        "nodes": list(names),
        "state": state,
        "reason": reason or ours,
        "own_reason": ours,
    }
    nodes = rollout.task.execute("scheduler_nodes", options)["nodes"]
    return {names[name]: records.load(NodeState, node) for name, node in nodes.items()}

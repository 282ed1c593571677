"""The job scheduler, in the inventory's host names."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils.core.errors import InputError
from ...module_utils.rollout.schedulers import NOBODYS_REASONS, SELF_DRAINED, is_self_drained
from .. import records
from ..bridge.task import Execute
from ..inventory.hostnames import fold
from ..plaintext import shortened

HOW_TO_DECLARE = (
    "Nodes are drained before they change, but no scheduler is declared. Add to group_vars/all:\n"
    "  rollout_scheduler: slurm    # or command, or none"
)
MAINTENANCE = "maintenance"
# A site's own commands are run once for each node.
_SECONDS_A_COMMAND = 10


@dataclass
class NodeState:
    in_service: bool
    busy: bool
    # Why it is out of service, what the scheduler calls it, and the machine that it runs the node's jobs on.
    reason: str | None = None
    name: str = ""
    hostname: str | None = None
    # It is being powered up for a job, which a drain would requeue.
    starting: bool = False


def assignments(environment: Mapping[str, str]) -> list[str]:
    """As whole lines: Ansible blanks out a no_log value wherever its text occurs, and a value may be just "1"."""
    return [f"{name}={value}" for name, value in environment.items()]


def drain_reason(rollout_id: str, why: str = MAINTENANCE) -> str:
    return shortened(f"railwright {rollout_id}: {why}", 200)


def parse_reason(reason: str | None) -> tuple[str, str] | None:
    """The rollout that drained a node, and why."""
    found = re.fullmatch(r"railwright ([0-9]+-[0-9TZ]+): (.*)", reason or "")
    return (found[1], found[2]) if found else None


def require_known(known: Mapping[str, NodeState], hosts: Iterable[str]) -> None:
    if unknown := [host for host in hosts if host not in known]:
        raise InputError(
            f"The scheduler does not know {fold(unknown)}, so it cannot drain there. Set rollout_scheduler_name on"
            " each to the name that it has in the scheduler."
        )


@dataclass
class Scheduler:
    execute: Execute
    # slurm or command. With any other, every node is idle and in service.
    kind: str | None
    commands: Mapping[str, Sequence[str]]
    name_of: Callable[[str], str]
    rollout_id: str
    timeout: int
    environment: Mapping[str, str] = field(default_factory=dict)
    # The GPU nodes that its last answer had beside those asked for, each with its machine's name.
    other_gpu_nodes: Mapping[str, str | None] = field(default_factory=dict)
    # How far at least its host's clock is ahead of the controller's.
    _clock_lead: float | None = None

    def states(self, hosts: Iterable[str], *, jobs: bool = True) -> dict[str, NodeState]:
        """Hosts that it does not know are left out. Without `jobs`, a site's wait command is not run."""
        return self._ask("query", {self.name_of(host): host for host in hosts}, jobs=jobs)

    def nodes_on(self, hostnames: Iterable[str]) -> dict[str, NodeState]:
        """The nodes whose jobs run on these machines. Only Slurm can say."""
        return self._ask("query", {name: name for name in hostnames}) if self.kind == "slurm" else {}

    def drain(self, hosts: Iterable[str], why: str = MAINTENANCE) -> dict[str, NodeState]:
        """A node that someone else has taken out of service keeps their reason."""
        return self._ask("drained", {self.name_of(host): host for host in hosts}, why)

    def resume(self, hosts: Iterable[str]) -> dict[str, NodeState]:
        """A node whose reason someone has changed since is theirs, and stays out of service."""
        return self._ask("resumed", {self.name_of(host): host for host in hosts})

    def take_over(self, hosts: Iterable[str], reason: str | None, why: str) -> dict[str, NodeState]:
        """Make this run's own the nodes that are still out of service for this reason."""
        theirs: dict[str, Any] = {"own_reason": reason} if reason else {}
        return self._ask("drained", {self.name_of(host): host for host in hosts}, why, **theirs)

    def hand_back(self, hosts: Iterable[str]) -> None:
        """Leave nodes drained, for their own check to resume."""
        reason = f"{SELF_DRAINED}it failed its own check before rollout {self.rollout_id}"
        self._ask("drained", {self.name_of(host): host for host in hosts}, reason=reason)

    def is_open(self, node: NodeState) -> bool:
        """Whether it takes jobs, or will by itself."""
        comes_back = node.reason in NOBODYS_REASONS or is_self_drained(node.reason)
        return node.in_service or (self.kind == "slurm" and comes_back)

    @property
    def can_tell_service(self) -> bool:
        """Without its `available` command, a site's scheduler says that every node is in service."""
        return self.kind == "slurm" or "available" in self.commands

    @property
    def resume_command(self) -> str:
        """For an operator. A site's own command is not quoted, since its words may hold a secret."""
        if self.kind == "slurm":
            return "scontrol update NodeName={nodes} State=RESUME"
        return "the resume command in rollout_scheduler_commands, for {nodes}"

    def _ask(
        self, state: str, names: Mapping[str, str], why: str = MAINTENANCE, *, jobs: bool = False, **reasons: Any
    ) -> dict[str, NodeState]:
        if not names or self.kind not in ("slurm", "command"):
            return {host: NodeState(in_service=True, busy=False, name=name) for name, host in names.items()}
        limit = self.timeout + _SECONDS_A_COMMAND * len(names) * (self.kind == "command")
        options: dict[str, Any] = {
            "scheduler": self.kind,
            "commands": {name: argv for name, argv in self.commands.items() if jobs or name != "wait"},
            "variables": assignments(self.environment),
            "nodes": list(names),
            "state": state,
            "reason": drain_reason(self.rollout_id, why),
            "own_reason": drain_reason(self.rollout_id),
            "own_prefix": drain_reason(self.rollout_id, ""),
            **reasons,
        }
        if state != "query":  # A drain or a resume that its host gets after this run has given up must not be made.
            if self._clock_lead is None:
                self._ask("query", dict(list(names.items())[:1]))
            options["permit"] = {"not_after": time.time() + (self._clock_lead or 0) + limit}
        result = self.execute("scheduler_nodes", options, limit)
        self._clock_lead, self.other_gpu_nodes = result["clock"] - time.time(), result["other_gpu_nodes"]
        return {names[name]: records.load(NodeState, node) for name, node in result["nodes"].items()}

"""What one ansible-playbook run remembers between its tasks and plays.

Tasks run in forked workers, and under --limit no host is sure to be in every play, so this is a file. It lives in
the run's own temporary folder, which Ansible removes.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from . import records
from .site import GROUP_VARIABLES

# The host pattern that matches nothing, and draws no warning.
NO_HOSTS = "!all"
# Names the folder in which the runner wants each result whose key begins with railwright_.
RESULTS_VARIABLE = "__railwright_results"
_FILE = "railwright-run.json"

Status = Literal["done", "failed", "refused", "blocked", "unknown", "paused"]


@dataclass
class Outcome:
    status: Status
    message: str
    # When a closed window is the reason: the moment at which to try again.
    resume_at: str | None = None
    # Whether waiting alone may end the pause.
    passing: bool = False


@dataclass
class Batches:
    """A play's `hosts` and `serial`."""

    hosts: list[str] = field(default_factory=lambda: [NO_HOSTS])
    sizes: list[int] = field(default_factory=lambda: [0])


@dataclass
class RunState:
    subnet_managers: str = "subnet_managers"
    gpu_nodes: str = "gpu_nodes"
    ib_switches: str = "ib_switches"
    # With no subnet manager in the inventory, the one host in whose name the controller asks UFM.
    ufm_reader: str = NO_HOSTS

    mode: Literal["apply", "rollback"] = "apply"
    plan_only: bool = False
    holder: dict[str, Any] = field(default_factory=dict)
    lock_hosts: list[str] = field(default_factory=list)
    locked: list[str] = field(default_factory=list)
    locks: dict[str, Any] = field(default_factory=dict)
    # Nodes outside --limit that are read to learn whether the rest of the fleet has the declared settings.
    witnesses: list[str] = field(default_factory=list)
    unreachable: list[str] = field(default_factory=list)
    # What could not be read of the settings that the rollout manages.
    doubts: list[str] = field(default_factory=list)
    scheduler_host: str = "localhost"
    scheduler_become: bool = False
    # The journal that this run writes to and the plan that it follows there; and the journal that it undoes.
    rollout_id: str | None = None
    plan_id: str | None = None
    undone_id: str | None = None
    phases: dict[str, Batches] = field(default_factory=dict)

    # The stage in hand, and what its playbook does next.
    stage: int = -1
    scope: str = ""
    next: Literal["drain", "read", "change", "benchmark", "restore", "release", "soak", "end"] = "end"
    roles: dict[str, list[str]] = field(default_factory=dict)
    backup_ids: dict[str, list[str]] = field(default_factory=dict)
    reboot: list[str] = field(default_factory=list)
    drained: list[str] = field(default_factory=list)
    drain_reason: str = ""
    # Hosts of the stage that someone else had taken out of service.
    down: list[str] = field(default_factory=list)
    outcome: Outcome | None = None

    @classmethod
    def load(cls, directory: Path) -> RunState:
        try:
            return records.load(cls, json.loads((directory / _FILE).read_bytes()))
        except FileNotFoundError:
            return cls()

    def save(self, directory: Path) -> None:
        (directory / _FILE).write_text(json.dumps(records.dump(self)))


def read_field(directory: Path, name: str) -> Any:
    """One field for a playbook; `racks.hosts` and `racks.sizes` are a phase's. A stopped rollout has no phases."""
    # Without building the records, since every host of a stage asks several times.
    path = directory / _FILE
    state = json.loads(path.read_bytes()) if path.exists() else records.dump(RunState())
    phase, dot, part = name.partition(".")
    if dot:
        phases = {} if state["outcome"] else state["phases"]
        return phases.get(phase, vars(Batches()))[part]
    if name == "cluster":
        return [state[group] for group in GROUP_VARIABLES if state[group] != NO_HOSTS] or NO_HOSTS
    return state[name]

"""Which nodes Slurm can give a benchmark, and the reservation in which a rollout's gate runs."""

from __future__ import annotations

import contextlib
import math
import re
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Optional

from ..core.errors import HostError
from ..core.host import Host
from ..rollout.schedulers import TIMEOUT, Slurm, slurm_gpus
from .launch import JOB_NAME, Placement

RESERVATION_PREFIX = "railwright-gate-"
_POLL = 0.5
# What an idle node is called inside a reservation.
_RESERVED = ("maint", "reserved")
# An idle node is called planned once backfill has a later job for it, and has a tilde while it saves power.
_IDLE = ("idle", "planned", "idle~")
_EXPLAINED = {"blocked": "Slurm keeps it free for a job that has its block or switch to itself"}


@dataclass
class Choice:
    placement: Placement
    # Slurm's name for each node that is free, and the reason for each that is not. Both by the names asked for.
    free: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)


def choose_nodes(host: Host, names: Sequence[str], wanted: Placement, wait: float, resumed: Collection[str]) -> Choice:
    """Only idle nodes. Waits for a node that is completing a job, or that was just `resumed`."""
    deadline = time.monotonic() + wait
    while True:
        nodes = Slurm(host, "").query(names)
        states, partitions = _states(host)
        settling = [
            name
            for name, node in nodes.items()
            if states.get(node.name, "").startswith("completing") or (name in resumed and not node.in_service)
        ]
        if not settling or time.monotonic() > deadline:
            break
        time.sleep(_POLL)

    # The default partition need not hold the GPU nodes.
    sizes = Counter(partition for node in nodes.values() for partition in partitions.get(node.name, ()))
    partition = wanted.partition or max(sizes, key=lambda name: sizes[name], default=None)
    members = [name for name, listed in partitions.items() if partition in listed]
    choice = Choice(Placement(partition, wanted.reservation, *_resources(host), _blocks(host, members)))
    usable = (*_IDLE, *(_RESERVED if wanted.reservation else ()))
    for name in names:
        node = nodes.get(name)
        state = states.get(node.name, "in no partition") if node else ""
        if node is None:
            choice.left_out[name] = "Slurm does not know it; set rollout_scheduler_name"
        elif node.busy:
            choice.left_out[name] = "it is running a job"
        elif state not in usable:
            choice.left_out[name] = _EXPLAINED.get(state, f"its Slurm state is {state}")
        elif partition not in partitions[node.name]:
            choice.left_out[name] = f"it is not in partition {partition}"
        else:
            choice.free[name] = node.name
    return choice


def _resources(host: Host) -> tuple[dict[str, int], dict[str, int]]:
    """By node, the CPUs that a job can have, and the GPUs of all types."""
    cpus, gpus = {}, {}
    for record in re.split(r"(?m)^NodeName=", _run(host, "scontrol", "--all", "--oneliner", "show", "nodes"))[1:]:
        name, fields = record.split()[0], dict(reversed(re.findall(r"\s(CPUEfctv|CPUTot)=(\S+)", record)))
        cpus[name] = int(fields.get("CPUEfctv") or fields.get("CPUTot") or 0)
        gpus[name] = slurm_gpus(record)
    return cpus, gpus


def _blocks(host: Host, nodes: Sequence[str]) -> dict[str, Optional[str]]:
    shown = host.run(["scontrol", "show", "topology"], timeout=TIMEOUT).stdout
    blocks = {
        node: block
        for block, hostlist in re.findall(r"(?m)^BlockName=(\S+) .*?\bNodes=(\S+)", shown)
        for node in _run(host, "scontrol", "show", "hostnames", hostlist).split()
    }
    return {node: blocks.get(node) for node in nodes}


def _states(host: Host) -> tuple[dict[str, str], dict[str, list[str]]]:
    states: dict[str, str] = {}
    partitions: dict[str, list[str]] = {}
    for line in _run(host, "sinfo", "--all", "--noheader", "--Node", "--format=%N %T %P").splitlines():
        if len(line.split()) == 3:
            name, state, partition = line.split()
            states[name] = state
            listed = partitions.setdefault(name, [])
            # The default partition wins a tie.
            listed.insert(0 if partition.endswith("*") else len(listed), partition.rstrip("*"))
    return states, partitions


@dataclass(frozen=True)
class Hold:
    """Slurm starts no job on a drained node, so a gate resumes its nodes inside a reservation that only it can use."""

    host: Host
    names: Sequence[str]
    # Those that the rollout drained. No other node is ever resumed.
    drained: Sequence[str]
    reason: str

    @contextlib.contextmanager
    def reserved(self, user: str, seconds: float) -> Iterator[tuple[str, list[str]]]:
        """Yields the reservation's name and the nodes that were resumed."""
        self.release()
        slurm = Slurm(self.host, self.reason)
        nodes = slurm.query(self.names)
        if not nodes:
            raise HostError("Slurm knows none of these nodes. Set rollout_scheduler_name.")
        members = sorted(node.name for node in nodes.values())
        name = RESERVATION_PREFIX + members[0]
        ours = slurm.to_resume(nodes)
        resumed = {host: node for host, node in nodes.items() if host in self.drained and node in ours}
        try:
            _run(
                self.host,
                *("scontrol", "create", "reservation", f"ReservationName={name}", "StartTime=now"),
                *(f"Duration={math.ceil(seconds / 60)}", f"Users={user}", "Flags=MAINT,IGNORE_JOBS"),
                f"Nodes={','.join(members)}",
            )
            slurm.resume(list(resumed.values()))
            yield name, list(resumed)
        finally:
            self.release()

    def release(self) -> None:
        """Safe to repeat. If the drain fails the reservation stays, since it is then all that keeps jobs away."""
        slurm = Slurm(self.host, self.reason)
        nodes = slurm.query(self.names)
        ours = {name: node for name, node in nodes.items() if name in self.drained}
        slurm.drain(slurm.to_drain(ours, self.reason), self.reason)
        members = {node.name for node in nodes.values()}
        for name, hostlist in self._reservations().items():
            if members.intersection(_run(self.host, "scontrol", "show", "hostnames", hostlist).split()):
                self._delete(name)

    def _reservations(self) -> dict[str, str]:
        listing = _run(self.host, "scontrol", "--oneliner", "show", "reservations")
        return dict(re.findall(rf"(?m)^ReservationName=({RESERVATION_PREFIX}\S+) .*?\bNodes=(\S+)", listing))

    def _delete(self, name: str) -> None:
        """Slurm refuses while a job runs in it. Only benchmarks of ours are cancelled."""
        deadline = time.monotonic() + TIMEOUT
        problem: Optional[str] = None
        while time.monotonic() < deadline:
            done = self.host.run(["scontrol", "delete", f"ReservationName={name}"], timeout=TIMEOUT)
            if done.returncode == 0 or name not in self._reservations():
                return
            problem = done.last_line
            self.host.run(["scancel", f"--reservation={name}", f"--name={JOB_NAME}"], timeout=TIMEOUT)
            time.sleep(_POLL)
        raise HostError(f"Cannot delete the reservation {name}: {problem}.")


def _run(host: Host, *argv: str) -> str:
    return host.run(argv, timeout=TIMEOUT, check=True).stdout

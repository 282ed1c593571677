"""Taking nodes out of service and putting them back: with Slurm, or with a site's own commands."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Optional

from ..core.errors import HostError
from ..core.host import Host

TIMEOUT = 60
COMMANDS_AT_ONCE = 8
WHERE_SLURM_IS = (
    "rollout_scheduler_host names the host on which Slurm is asked, and rollout_scheduler_env its PATH and SLURM_CONF."
)
# A node that merely does not respond has no reason, or Slurm's own, and takes jobs again as soon as it does.
NOT_RESPONDING = "Not responding"
NOBODYS_REASONS = (None, NOT_RESPONDING)
# A reason counts only beside one of these: Slurm 24.11 may keep showing it after a resume.
_TAKEN_OUT = {"DRAIN", "DOWN", "FAIL", "FUTURE", "ERROR", "INVALID_REG"}
_OUT_OF_SERVICE = _TAKEN_OUT | {"NOT_RESPONDING"}
_RUNNING_JOBS = {"ALLOCATED", "MIXED", "COMPLETING"}
_WITHOUT_POWER = {"POWERING_UP", "POWERED_DOWN"}
# From 23.02, Slurm adds what it finds to a node's reason, after this mark. A slow reboot is enough for that.
APPENDED = " : "
# Begins the reason of a node that has failed its own check.
SELF_DRAINED = "railwright-node: "


@dataclass(frozen=True)
class Node:
    name: str
    in_service: bool
    busy: bool
    reason: Optional[str] = None
    # The machine that the scheduler runs this node's jobs on, where it says.
    hostname: Optional[str] = None
    # It is being powered up for a job, which a drain would requeue.
    starting: bool = False
    gpus: int = 0


@dataclass(frozen=True)
class Job:
    id: str
    # As the scheduler names them.
    nodes: list[str]
    # Until its time limit. None if it has none.
    seconds_left: Optional[int] = None


def as_stored(reason: str) -> str:
    """scontrol strips outer quotes, a line break would pass for another node, and the mark for Slurm's own words."""
    return re.sub(" +:", ":", " ".join(reason.replace('"', "'").split()))


def is_self_drained(reason: Optional[str]) -> bool:
    """Such a node resumes itself, so a rollout must drain it as it would one that is in service."""
    return reason is not None and reason.startswith(SELF_DRAINED) and APPENDED not in reason


def parse_slurm_nodes(text: str) -> dict[str, Node]:
    """From `scontrol --oneliner show nodes`."""
    nodes = {}
    for record in re.split(r"(?m)^(?=NodeName=)", text)[1:]:
        state = re.search(r"\sState=(\S+)", record)
        if state is None:
            continue
        flags = set(re.findall(r"[A-Z_]+", state[1])) | ({"NOT_RESPONDING"} if "*" in state[1] else set())
        reason = re.search(r"\sReason=(.*?)(?: \[[^\s@]*@[^\s\]]*\]|$)", record, re.MULTILINE)
        name = record.split()[0].partition("=")[2]
        hostname = re.search(r"\sNodeHostName=(\S+)", record)
        nodes[name] = Node(
            name,
            in_service=not flags & _OUT_OF_SERVICE,
            busy=bool(flags & _RUNNING_JOBS),
            reason=reason[1].strip().replace(f"{APPENDED}Not responding", "")
            if reason and flags & _TAKEN_OUT
            else None,
            hostname=hostname[1] if hostname else None,
            starting=bool(flags & _RUNNING_JOBS and flags & _WITHOUT_POWER),
            gpus=slurm_gpus(record),
        )
    return nodes


def slurm_gpus(record: str) -> int:
    """Of all types, in a node's line of `scontrol --oneliner show nodes`."""
    gres = re.search(r"\sGres=(\S+)", record)
    return sum(map(int, re.findall(r"(?:^|,)gpu(?::[^:,(]+)*:([0-9]+)(?=$|[,(])", gres[1] if gres else "")))


def slurm_seconds(text: str) -> Optional[int]:
    """From squeue's days-hours:minutes:seconds. It says INVALID of a job that is past its limit."""
    found = re.fullmatch(r"(?:([0-9]+)-)?(?:([0-9]+):)?([0-9]+):([0-9]+)", text)
    if found is None:
        return 0 if text == "INVALID" else None
    return sum(int(count or 0) * unit for count, unit in zip(found.groups(), (86400, 3600, 60, 1)))


def slurm_hostnames(hostlist: str) -> list[str]:
    """A list as Slurm prints it. `scontrol show hostnames` would have to be started once for each job."""
    names = []
    for term in re.findall(r"(?:\[[^\]]*\]|[^,])+", hostlist):
        found = re.fullmatch(r"([^\[]*)\[([0-9,-]+)\](.*)", term)
        if found is None:
            names.append(term)
            continue
        for first, _, last in (span.partition("-") for span in found[2].split(",")):
            for number in range(int(first), int(last or first) + 1):
                names += slurm_hostnames(f"{found[1]}{number:0{len(first)}}{found[3]}")
    return names


def slurm_gpu_nodes(text: str) -> set[str]:
    """Those that have a generic resource named gpu, and exist."""
    records = re.split(r"(?m)^NodeName=", text)[1:]
    return {
        record.split()[0]
        for record in records
        if re.search(r"\sGres=(\S*,)?gpu\b", record) and not re.search(r"\sState=\S*FUTURE", record)
    }


class WithReasons:
    """A scheduler that keeps, with a node that is out of service, who took it out and why."""

    def __init__(self, host: Host, own_reason: str, own_prefix: Optional[str] = None) -> None:
        self.host = host
        self.own_reason = own_reason
        self.own_prefix = own_prefix
        # After a query: the GPU nodes that it did not ask for, each with its machine's name.
        self.other_gpu_nodes: dict[str, Optional[str]] = {}

    def to_drain(self, nodes: Mapping[str, Node], reason: str) -> list[Node]:
        return [
            node
            for node in nodes.values()
            if (node.reason in NOBODYS_REASONS or is_self_drained(node.reason) or self.is_own(node))
            and node.reason != as_stored(reason)
        ]

    def to_resume(self, nodes: Mapping[str, Node]) -> list[Node]:
        return [node for node in nodes.values() if not node.in_service and self.is_own(node)]

    def is_own(self, node: Node) -> bool:
        """A node to whose reason Slurm has added a trouble is no longer ours to resume."""
        reason = node.reason or ""
        has_prefix = bool(self.own_prefix and reason.startswith(self.own_prefix))
        return node.reason in (self.own_reason, as_stored(self.own_reason)) or (has_prefix and APPENDED not in reason)

    def _find(self, names: Sequence[str], known: Mapping[str, Node], with_gpus: set[str]) -> dict[str, Node]:
        """By the names asked for. A scheduler often knows a host by its short name."""
        known = {**{node.hostname: node for node in known.values() if node.hostname}, **known}
        found = {name: known.get(name) or known.get(name.partition(".")[0]) for name in names}
        others = (with_gpus & known.keys()) - {node.name for node in found.values() if node}
        self.other_gpu_nodes = {name: known[name].hostname for name in sorted(others)}
        return {name: node for name, node in found.items() if node}


class Slurm(WithReasons):
    def query(self, names: Sequence[str]) -> dict[str, Node]:
        shown = self.run("scontrol", "--all", "--oneliner", "show", "nodes")
        known = parse_slurm_nodes(shown)
        # A node that holds only a suspended job reads as idle.
        suspended = ",".join(self.run("squeue", "--all", "--noheader", "--states=suspended", "--format=%N").split())
        for name in slurm_hostnames(suspended):
            if name in known:
                known[name] = replace(known[name], busy=True)
        return self._find(names, known, slurm_gpu_nodes(shown))

    def jobs(self) -> list[Job]:
        states = "--states=running,suspended,configuring,completing"
        rows = [
            line.split() for line in self.run("squeue", "--all", "--noheader", states, "--format=%i %L %N").split("\n")
        ]
        return [Job(row[0], slurm_hostnames(row[2]), slurm_seconds(row[1])) for row in rows if len(row) == 3]

    def drain(self, nodes: Sequence[Node], reason: str) -> None:
        self._update(nodes, "State=DRAIN", f"Reason={as_stored(reason)}")

    def resume(self, nodes: Sequence[Node]) -> None:
        self._update(nodes, "State=RESUME")

    def topology(self) -> Optional[str]:
        """Empty where no plugin for that is loaded. None if Slurm will not say."""
        done = self.host.run(("scontrol", "show", "topology"), timeout=TIMEOUT)
        return done.stdout if done.returncode == 0 else None

    def run(self, *argv: str, env: Optional[Mapping[str, str]] = None) -> str:
        try:
            return self.host.run(argv, timeout=TIMEOUT, env=env, check=True).stdout
        except HostError as error:
            raise HostError(f"{error} {WHERE_SLURM_IS}") from error

    def _update(self, nodes: Sequence[Node], *settings: str) -> None:
        if nodes:
            self.run("scontrol", "update", "NodeName=" + ",".join(node.name for node in nodes), *settings)


class Commands:
    """`wait` and `available` answer a question: exit status 0 is yes, 1 is no, and any other is an error."""

    def __init__(self, host: Host, commands: Mapping[str, Sequence[str]]) -> None:
        self.host = host
        self.commands = commands

    def query(self, names: Sequence[str]) -> dict[str, Node]:
        from concurrent.futures import ThreadPoolExecutor  # Imported late: a node's own check never needs it.

        def ask(name: str) -> Node:
            in_service = "available" not in self.commands or self._run("available", name, "", (0, 1)) == 0
            return Node(name, in_service, "wait" in self.commands and self._run("wait", name, "", (0, 1)) == 1)

        with ThreadPoolExecutor(COMMANDS_AT_ONCE) as pool:
            return dict(zip(names, pool.map(ask, names)))

    # Such a scheduler gives no reasons, so the rollout's journal alone says which nodes are its own.
    def to_drain(self, nodes: Mapping[str, Node], reason: str) -> list[Node]:
        return list(nodes.values())

    def to_resume(self, nodes: Mapping[str, Node]) -> list[Node]:
        return [node for node in nodes.values() if "available" not in self.commands or not node.in_service]

    def drain(self, nodes: Sequence[Node], reason: str) -> None:
        for node in nodes:
            self._run("drain", node.name, reason, (0,))

    def resume(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            self._run("resume", node.name, "", (0,))

    def _run(self, command: str, node: str, reason: str, expected: tuple[int, ...]) -> int:
        values = {"{node}": node, "{reason}": reason}
        argv = [re.sub(r"\{node\}|\{reason\}", lambda found: values[found[0]], word) for word in self.commands[command]]
        done = self.host.run(argv, timeout=TIMEOUT)
        if done.returncode not in expected:
            raise HostError(f"The scheduler's {command} command failed for {node}: {done.last_line}")
        return done.returncode

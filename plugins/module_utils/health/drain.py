"""A node takes itself out of service in Slurm, and puts itself back. It touches no drain but its own."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from typing import NamedTuple, Optional

from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from ..rollout.schedulers import (
    NOBODYS_REASONS,
    SELF_DRAINED,
    Node,
    Slurm,
    is_self_drained,
    parse_slurm_nodes,
    slurm_gpu_nodes,
)
from . import checks
from .settings import HealthSettings

# Slurm lets one reservation have a name, and ends it by itself. So it serves as a lock that no dead node can keep.
_TURN = "railwright-node-turn"
_LONGEST_REASON = 200


class Service(NamedTuple):
    finding: Finding
    is_drained: bool = False


def follow(host: Host, settings: HealthSettings, problem: Optional[str], well_for: float, until: float) -> Service:
    """`problem` is what keeps the node from running jobs. It stops waiting for its turn at `until`."""
    try:
        node = _own_node(host)
        if is_self_drained(node.reason):
            return _while_drained(host, settings, node, problem, well_for)
        if node.reason not in NOBODYS_REASONS:
            return Service(checks.DRAIN("ok", "The node is out of service for someone else's reason, which stays."))
        if problem is None:
            return Service(checks.DRAIN("ok", "The node has not drained itself."))
        if node.starting:
            return _left_in_service("Slurm is powering it up for a job, which a drain would requeue")
        return _drain_within_limit(host, settings, node.name, problem, until)
    except HostError as error:
        fix = "Check that scontrol works on the node, with the PATH and SLURM_CONF of rollout_scheduler_env."
        return Service(checks.DRAIN("unknown", f"The node cannot drain or resume itself: {error}", fix=fix))


def _own_node(host: Host) -> Node:
    """Every node asks at every check, so the whole list is fetched only where Slurm has another name for it."""
    hostname = host.identity()["hostname"] or ""
    name = os.environ.get("SLURMD_NODENAME") or hostname.partition(".")[0]
    shown = parse_slurm_nodes(host.run(["scontrol", "--all", "--oneliner", "show", "node", name]).stdout)
    if node := shown.get(name) or Slurm(host, SELF_DRAINED).query([hostname]).get(hostname):
        return node
    raise HostError(f"Slurm has no node on {hostname}.")


def _while_drained(
    host: Host, settings: HealthSettings, node: Node, problem: Optional[str], well_for: float
) -> Service:
    slurm = Slurm(host, SELF_DRAINED, SELF_DRAINED)
    if problem:
        slurm.drain(slurm.to_drain({node.name: node}, _reason(problem)), _reason(problem))
        return _drained(problem)
    if well_for < settings.resume_after:
        message = "The node has drained itself, and resumes once it has passed every check for health_resume_after."
        return Service(checks.DRAIN("advice", message, fix="Wait, or run: railwright admit HOST"), is_drained=True)
    slurm.resume([node])
    return Service(checks.DRAIN("ok", "The node has stayed well, and has resumed itself."))


def _drain_within_limit(host: Host, settings: HealthSettings, name: str, problem: str, until: float) -> Service:
    """Slurm starts every node's check at the same moment, so they count and drain one at a time."""
    while _listing(host, settings, name):
        with _turn(host, name) as refusal:
            if refusal is None and (node := _listing(host, settings, name)):
                if not (node.reason in NOBODYS_REASONS or is_self_drained(node.reason)):
                    return _left_in_service("someone else has just taken it out of service")
                Slurm(host, SELF_DRAINED).drain([node], _reason(problem))
                return _drained(problem)
        if refusal and time.monotonic() + 2 > until:
            raise HostError(f"Slurm gave it no turn: {refusal}")
        time.sleep(0.1 + os.urandom(1)[0] / 256 if refusal else 0)
    return _left_in_service("as many nodes as health_drain_limit allows have drained themselves")


def _listing(host: Host, settings: HealthSettings, name: str) -> Optional[Node]:
    """The node as Slurm has it now. None if the limit is reached."""
    shown = host.run(["scontrol", "--all", "--oneliner", "show", "nodes"], check=True).stdout
    nodes = parse_slurm_nodes(shown)
    if name not in nodes:
        raise HostError(f"Slurm no longer lists {name}.")
    drained = [each for each in nodes.values() if each.name != name and (each.reason or "").startswith(SELF_DRAINED)]
    limit = max(1, settings.drain_limit.of(len(slurm_gpu_nodes(shown) or nodes)))
    return nodes[name] if len(drained) < limit else None


@contextlib.contextmanager
def _turn(host: Host, name: str) -> Iterator[Optional[str]]:
    """Yields None, or why the turn is not this node's."""
    reservation = f"ReservationName={_TURN}"
    terms = ("StartTime=now", "Duration=1", "Users=root", "Flags=MAINT,IGNORE_JOBS", f"Nodes={name}")
    taken = host.run(["scontrol", "create", "reservation", reservation, *terms])
    if taken.returncode != 0:
        yield taken.last_line
        return
    try:
        yield None
    finally:
        host.run(["scontrol", "delete", reservation])


def _reason(problem: str) -> str:
    return f"{SELF_DRAINED}{problem}"[:_LONGEST_REASON]


def _drained(problem: str) -> Service:
    return Service(checks.DRAIN("advice", f"The node has drained itself for {problem}"), is_drained=True)


def _left_in_service(why: str) -> Service:
    fix = "Fix what the node's own check reports, or drain the node by hand."
    return Service(checks.DRAIN("advice", f"The node has failed its own check, but has not drained: {why}.", fix=fix))

"""A node takes itself out of service in its scheduler, and puts itself back. It touches no drain but its own."""

from __future__ import annotations

import os
import time
from typing import NamedTuple, Optional, Union

from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from ..rollout.schedulers import NOBODYS_REASONS, SELF_DRAINED, Node, is_self_drained
from . import checks
from .fleets import KubernetesFleet, SlurmFleet
from .settings import HealthSettings

Fleet = Union[SlurmFleet, KubernetesFleet]

_LONGEST_REASON = 200


class Service(NamedTuple):
    finding: Finding
    is_drained: bool = False


def fleet_of(host: Host, scheduler: Optional[str]) -> Fleet:
    if scheduler == "kubernetes":
        return KubernetesFleet(host, SELF_DRAINED, SELF_DRAINED, pods=False)
    return SlurmFleet(host, SELF_DRAINED, SELF_DRAINED)


def follow(fleet: Fleet, settings: HealthSettings, problem: Optional[str], well_for: float, until: float) -> Service:
    """`problem` is what keeps the node from running jobs. It stops waiting for its turn at `until`."""
    try:
        hostname = fleet.host.identity()["hostname"] or ""
        if (node := fleet.own_node(hostname)) is None:
            raise HostError(f"The scheduler has no node on {hostname}.")
        if is_self_drained(node.reason):
            return _while_drained(fleet, settings, node, problem, well_for)
        if node.reason not in NOBODYS_REASONS:
            return Service(checks.DRAIN("ok", "The node is out of service for someone else's reason, which stays."))
        if problem is None:
            return Service(checks.DRAIN("ok", "The node has not drained itself."))
        if node.starting:
            return _left_in_service("Slurm is powering it up for a job, which a drain would requeue")
        return _drain_within_limit(fleet, settings, node.name, problem, until)
    except HostError as error:
        return Service(checks.DRAIN("unknown", f"The node cannot drain or resume itself: {error}", fix=fleet.fix))


def _while_drained(
    fleet: Fleet, settings: HealthSettings, node: Node, problem: Optional[str], well_for: float
) -> Service:
    if problem:
        fleet.drain(fleet.to_drain({node.name: node}, _reason(problem)), _reason(problem))
        return _drained(problem)
    if well_for < settings.resume_after:
        message = "The node has drained itself, and resumes once it has passed every check for health_resume_after."
        return Service(checks.DRAIN("advice", message, fix="Wait, or run: railwright admit HOST"), is_drained=True)
    fleet.resume([node])
    return Service(checks.DRAIN("ok", "The node has stayed well, and has resumed itself."))


def _drain_within_limit(fleet: Fleet, settings: HealthSettings, name: str, problem: str, until: float) -> Service:
    """Many nodes' checks may start at the same moment, so they count and drain one at a time."""
    while _listing(fleet, settings, name):
        with fleet.turn(name) as refusal:
            if refusal is None and (node := _listing(fleet, settings, name)):
                if not (node.reason in NOBODYS_REASONS or is_self_drained(node.reason)):
                    return _left_in_service("someone else has just taken it out of service")
                fleet.drain([node], _reason(problem))
                return _drained(problem)
        if refusal and time.monotonic() + 2 > until:
            raise HostError(f"The scheduler gave it no turn: {refusal}")
        time.sleep(0.1 + os.urandom(1)[0] / 256 if refusal else 0)
    return _left_in_service("as many nodes as health_drain_limit allows have drained themselves")


def _listing(fleet: Fleet, settings: HealthSettings, name: str) -> Optional[Node]:
    """The node as the scheduler has it now. None if the limit is reached."""
    nodes, with_gpus = fleet.census()
    if name not in nodes:
        raise HostError(f"The scheduler no longer lists {name}.")
    drained = [each for each in nodes.values() if each.name != name and (each.reason or "").startswith(SELF_DRAINED)]
    limit = max(1, settings.drain_limit.of(with_gpus or len(nodes)))
    return nodes[name] if len(drained) < limit else None


def _reason(problem: str) -> str:
    return f"{SELF_DRAINED}{problem}"[:_LONGEST_REASON]


def _drained(problem: str) -> Service:
    return Service(checks.DRAIN("advice", f"The node has drained itself for {problem}"), is_drained=True)


def _left_in_service(why: str) -> Service:
    fix = "Fix what the node's own check reports, or drain the node by hand."
    return Service(checks.DRAIN("advice", f"The node has failed its own check, but has not drained: {why}.", fix=fix))

"""A machine must be who the inventory says. Otherwise one node is drained, and another changed under its jobs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ....module_utils.core.errors import InputError
from ...inventory.hostnames import fold, hosts_by, short_name
from ...survey.results import Survey
from ..context import Rollout

_FIX = "Correct its ansible_host, or its rollout_scheduler_name."


def require_identities(rollout: Rollout, survey: Survey) -> None:
    hostnames = {name: machine.hostname for name, machine in survey.machines.items() if machine.hostname}
    problems = {**dict(_by_inventory(rollout, hostnames)), **dict(_by_scheduler(rollout, hostnames))}
    messages = [f"{name}: {problem} {_FIX}" for name, problem in problems.items()]
    for members in (rollout.gpu_nodes, rollout.site.group("subnet_managers")):
        machines = {name: (hostnames[name], survey.machines[name].boot_id) for name in members if name in hostnames}
        messages += [
            f"{fold(names)} are one machine, {hostname}. Correct their ansible_host."
            for (hostname, boot_id), names in hosts_by(machines).items()
            if boot_id and len(names) > 1 and not set(names) & set(problems)
        ]
    if messages:
        raise InputError("Nothing was changed.", *messages)


def _by_inventory(rollout: Rollout, hostnames: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """A machine may have a name that the inventory does not use, but not that of another host."""
    members = [*rollout.gpu_nodes, *rollout.site.group("subnet_managers")]
    suspects = {
        name: short_name(hostname) for name, hostname in hostnames.items() if short_name(hostname) != short_name(name)
    }
    aliases = {name: {short_name(name), short_name(rollout.of(name).scheduler_name)} for name in members if suspects}
    owners = {alias: name for name, own in aliases.items() for alias in own}
    for name, hostname in suspects.items():
        node = rollout.fleet.states.get(name)
        is_vouched_for = node and node.hostname and short_name(node.hostname) == hostname
        if hostname in owners and hostname not in aliases.get(name, ()) and not is_vouched_for:
            yield (
                name,
                f"the machine that answers is {hostnames[name]}, which the inventory lists as {owners[hostname]}.",
            )


def _by_scheduler(rollout: Rollout, hostnames: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    nodes = {name: node for name, node in rollout.fleet.states.items() if name in hostnames and node.hostname}
    suspects = [name for name, node in nodes.items() if short_name(node.hostname or "") != short_name(hostnames[name])]
    owners = {}
    for connection in rollout.scheduler.connections:
        own = [name for name in suspects if name in connection.hosts]
        found = rollout.scheduler.nodes_on((hostnames[name] for name in own), connection)
        owners.update({name: found.get(hostnames[name]) for name in own})
    for name in suspects:
        if (owner := owners[name]) and owner.name != nodes[name].name:
            yield (
                name,
                f"the machine that answers runs the jobs of {owner.name}, but {nodes[name].name} would be drained.",
            )

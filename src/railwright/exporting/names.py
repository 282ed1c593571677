"""The names that a scheduler is given: of nodes, and of the entries above them."""

import ipaddress
import re
from collections.abc import Mapping
from enum import StrEnum

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.hostnames import fold, hosts_by
from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import shortened
from ansible_collections.railwright.fabric.plugins.plugin_utils.survey.cluster import Member

# A Kubernetes label's value may be this long, and a Slurm switch's name one more.
LONGEST = 63
SAFE_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_.-]*[A-Za-z0-9])?")
DNS_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9](?:[a-z0-9-]*[a-z0-9])?(?:\.[a-z0-9](?:[a-z0-9-]*[a-z0-9])?)*")
_SLURM_NODE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


class Scheduler(StrEnum):
    SLURM = "slurm"
    KUBERNETES = "kubernetes"


class EntryNames:
    """Makes names from any text, each different from the others and valid for both schedulers."""

    def __init__(self, *reserved: str) -> None:
        self._taken = set(reserved)

    def take(self, text: str, kind: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9_.-]+", "-", text).strip("_.-")
        if not stem[:1].isalpha():  # Slurm's YAML reader may take it for a number.
            stem = f"{kind}-{stem}"
        stem = stem[: LONGEST - 8].rstrip("_.-")
        if re.search(r"[0-9]{10}$", stem):  # Slurm reads the digits at the end of a name as one integer.
            stem += "x"
        name, copy = stem, 1
        while name.lower() in self._taken:
            copy += 1
            name = f"{stem}-{copy}"
        self._taken.add(name.lower())
        return name


def listed(names: list[str]) -> str:
    return shortened(fold(names), 400)


def members_under(scheduler: Scheduler, members: Mapping[str, Member]) -> tuple[dict[str, Member], list[str]]:
    """All but the other scheduler's nodes, and a note on those."""
    [other] = set(Scheduler) - {scheduler}
    ours = {name: member for name, member in members.items() if member.scheduler != other}
    if not ours:
        raise InputError(
            f"Every GPU node has rollout_scheduler: {other}, so there is nothing to tell {scheduler.title()}. "
            f"Export a {other} kind, or correct that variable."
        )
    theirs = [name for name in members if name not in ours]
    return ours, [f"Left out, since they are under {other.title()}: {listed(theirs)}."] if theirs else []


def node_names(scheduler: Scheduler, members: Mapping[str, Member]) -> dict[str, str]:
    """By inventory name. Refuses names that the scheduler cannot have, and two nodes with one name."""
    names = {name: member.scheduler_name or _default_name(scheduler, name) for name, member in members.items()}
    valid = _SLURM_NODE if scheduler is Scheduler.SLURM else DNS_NAME
    fix = f"Set rollout_scheduler_name in the inventory to the name that each has in {scheduler.title()}."
    problems = [
        f"{listed(hosts)} would all be {name} in {scheduler.title()}. {fix}"
        for name, hosts in hosts_by(names).items()
        if len(hosts) > 1 and valid.fullmatch(name)
    ]
    if odd := [host for host, name in names.items() if not valid.fullmatch(name)]:
        problems.append(f"{listed(odd)}: that is no name for a node in {scheduler.title()}. {fix}")
    if problems:
        raise InputError(*problems)
    return names


def _default_name(scheduler: Scheduler, host: str) -> str:
    if scheduler is Scheduler.KUBERNETES:
        return host.lower()
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return host.partition(".")[0]
    return ""  # An address has no short form.

"""The subnet managers on the fabric: those that answer, and those that are listed and do not."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Optional

from ..core.errors import HostError
from ..core.host import Host
from ..topology.discovery import LocalPort, port_arguments
from .log import MASTER, STANDBY

MOST_MANAGERS = 32
_STATES = ("inactive", "discovering", STANDBY, MASTER)
_SMINFO = re.compile(
    r"sm lid ([0-9]{1,5}) sm guid 0x([0-9a-fA-F]{1,16}),.{0,60} priority ([0-9]{1,2}) state ([0-3]) SMINFO"
)


@dataclass(frozen=True)
class Manager:
    lid: int
    guid: int
    priority: int
    state: str


@dataclass(frozen=True)
class Silent:
    """It may be dead. It may also have an M_Key of its own, or be on a switch that takes no LID-routed query."""

    lid: int
    guid: Optional[int]


@dataclass(frozen=True)
class Listing:
    answering: list[Manager]
    silent: list[Silent]


def parse_sminfo(text: str) -> Optional[Manager]:
    match = _SMINFO.search(text)
    return Manager(int(match[1]), int(match[2], 16), int(match[3]), _STATES[int(match[4])]) if match else None


def parse_manager_lids(text: str) -> list[int]:
    """From `saquery SMIR`, or from `saquery -s`, which goes on to list the ports where an SM is disabled."""
    claimed = text.partition("IsSMdisabled")[0]
    return sorted({int(lid) for lid in re.findall(r"\b(?:EndPortLid|LID)\.+([0-9]{1,5})", claimed)})


def ask_master(host: Host, port: Optional[LocalPort]) -> Optional[Manager]:
    """The master that this host's port knows, if it answers as one."""
    try:
        manager = _ask(host, port)
    except HostError:
        return None
    return manager if manager and manager.state == MASTER else None


def list_managers(host: Host, port: Optional[LocalPort]) -> Listing:
    """The master's records omit any SM with another sm_key, and keep dead ones for a while, so each is queried."""
    records = host.run(["saquery", *port_arguments(port), "SMIR"])
    done = host.run(["saquery", *port_arguments(port), "-s"])
    lids = parse_manager_lids(records.stdout + done.stdout)
    if done.returncode != 0 or not lids:
        raise HostError(f"saquery -s gave no list: {done.last_line}")
    if len(lids) > MOST_MANAGERS:
        raise HostError(f"saquery lists {len(lids)}, which is too many to ask.")
    answers = {lid: _ask(host, port, str(lid)) for lid in lids}
    silent = [Silent(lid, _guid_at(host, port, lid)) for lid, manager in answers.items() if manager is None]
    return Listing([manager for manager in answers.values() if manager], silent)


def _guid_at(host: Host, port: Optional[LocalPort], lid: int) -> Optional[int]:
    """From the master's own records, which need no M_Key."""
    record = host.run(["saquery", *port_arguments(port), "NR", str(lid)]).stdout
    guids = set(re.findall(r"\bport_guid\.+0x([0-9a-fA-F]{1,16})", record))
    return int(guids.pop(), 16) if len(guids) == 1 else None


def _ask(host: Host, port: Optional[LocalPort], *lid: str) -> Optional[Manager]:
    return parse_sminfo(host.run(["sminfo", *port_arguments(port), *lid]).stdout)

"""The maintenance reservations with which a rollout has Slurm empty nodes in time for their window."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

from .schedulers import Slurm, slurm_hostnames

# scontrol reads and prints times in its own zone and format.
_CLOCK = {"TZ": "UTC", "SLURM_TIME_FORMAT": "%s"}


@dataclass(frozen=True)
class Reservation:
    name: str
    nodes: list[str]
    # In seconds since 1970.
    start: int
    end: int


def reservations(slurm: Slurm) -> list[Reservation]:
    """Those of every rollout."""
    shown = slurm.run("scontrol", "--oneliner", "show", "reservations", env=_CLOCK)
    pattern = r"(?m)^ReservationName=(railwright-[0-9]\S+) StartTime=([0-9]+) EndTime=([0-9]+) .*?\bNodes=(\S+)"
    return [
        Reservation(name, slurm_hostnames(nodes), int(start), int(end))
        for name, start, end, nodes in re.findall(pattern, shown)
    ]


def reserve(slurm: Slurm, prefix: str, wanted: Sequence[Reservation]) -> bool:
    """Leave just these under the prefix. The old ones go last, so that no job slips in between. True if any changed."""
    old = {each.name: each for each in reservations(slurm) if each.name.startswith(prefix)}
    commands: list[tuple[str, ...]] = []
    for each in (each for each in wanted if each.end > time.time()):
        which = (f"ReservationName={each.name}", f"Nodes={','.join(each.nodes)}")
        if not each.nodes:  # It is left as it is.
            old.pop(each.name, None)
        elif each.name not in old:
            times = (f"StartTime={_moment(each.start)}", f"EndTime={_moment(each.end)}")
            commands.append(("create", "reservation", *which, *times, "Users=root", "Flags=MAINT,IGNORE_JOBS"))
        elif set(old.pop(each.name).nodes) != set(each.nodes):
            commands.append(("update", *which))
    commands += [("delete", f"ReservationName={name}") for name in old]
    for command in commands:
        slurm.run("scontrol", *command, env=_CLOCK)
    return bool(commands)


def _moment(seconds: int) -> str:
    return "now" if seconds <= time.time() else f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%dT%H:%M:%S}"

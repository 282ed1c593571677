"""Daemons, as systemd and /proc show them."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import time
from dataclasses import dataclass
from typing import Optional

from ..core.errors import HostError
from ..core.host import Host
from ..core.steps import COMMAND_TIMEOUT

# Start times and file times are both kept in coarse ticks.
_CLOCK_SLACK = 0.05


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    argv: tuple[str, ...]
    started: float
    # Tells this process from every other that the host has ever run.
    identity: str
    cpu_seconds: float
    unit: Optional[str] = None

    def option(self, *names: str) -> Optional[str]:
        return option_in(self.argv, *names)


@dataclass(frozen=True)
class Unit:
    name: str
    exists: bool = False
    active: bool = False
    enabled: bool = False
    main_pid: int = 0
    argv: tuple[str, ...] = ()


def option_in(argv: tuple[str, ...], *names: str) -> Optional[str]:
    """The last value that a command line gives an option, in any of getopt's forms."""
    value = None
    for word, following in zip(argv[1:], (*argv[2:], "")):
        for name in names:
            glued = f"{name}=" if name.startswith("--") else name
            if word == name:
                value = following
            elif word.startswith(glued):
                value = word[len(glued) :]
    return value


def processes_named(host: Host, name: str) -> list[Process]:
    """Without their own children, such as a crash handler."""
    pids = [int(entry) for entry in host.list_directory("/proc") if entry.isdigit()]
    named = [read_process(host, pid) for pid in pids if host.read_attribute(f"/proc/{pid}/comm") == name]
    # A script of that name has its interpreter first on its command line.
    found = [process for process in named if process and os.path.basename(process.argv[0]) == name]
    return [process for process in found if process.parent not in {other.pid for other in found}]


def read_process(host: Host, pid: int) -> Optional[Process]:
    fields = (host.read_attribute(f"/proc/{pid}/stat") or "").rpartition(")")[2].split()
    if len(fields) < 20 or fields[0] == "Z":
        return None
    tick = 1 / os.sysconf("SC_CLK_TCK")
    age = float((host.read_attribute("/proc/uptime") or "0").split()[0]) - int(fields[19]) * tick
    unit = re.search(r"/([^/\n]+)\.service$", host.read_attribute(f"/proc/{pid}/cgroup") or "", re.MULTILINE)
    return Process(
        pid=pid,
        parent=int(fields[1]),
        argv=tuple((host.read_attribute(f"/proc/{pid}/cmdline") or "").rstrip("\0").split("\0")),
        started=time.time() - age,
        identity=f"{host.read_attribute('/proc/sys/kernel/random/boot_id')}/{pid}/{fields[19]}",
        cpu_seconds=(int(fields[11]) + int(fields[12])) * tick,
        unit=unit[1] if unit else None,
    )


def changed_since_start(host: Host, path: str, process: Process) -> bool:
    """By the inode's time, which also moves when an older file is put in this one's place."""
    try:
        return host.path(path).stat().st_ctime > process.started + _CLOCK_SLACK
    except OSError:
        return False


def read_unit(host: Host, name: str) -> Unit:
    wanted = "LoadState,ActiveState,UnitFileState,MainPID,ExecStart,Environment,EnvironmentFiles"
    done = host.run(["systemctl", "show", f"--property={wanted}", f"{name}.service"], check=True)
    properties = [line.partition("=")[::2] for line in done.stdout.splitlines()]
    shown = dict(properties)
    command = re.search(r"argv\[\]=(.*?) ;", shown.get("ExecStart", ""))
    return Unit(
        name=name,
        exists=shown.get("LoadState") not in (None, "not-found"),
        active=shown.get("ActiveState") == "active",
        enabled=shown.get("UnitFileState") == "enabled",
        main_pid=int(shown.get("MainPID") or 0),
        argv=tuple(_expanded(host, command[1], properties).split()) if command else (),
    )


def _expanded(host: Host, command: str, properties: list[tuple[str, str]]) -> str:
    """systemd shows a command with its variables as written. Those from files win over those in the unit."""
    assignments = [value for name, value in properties if name == "Environment"]
    for name, value in properties:
        if name == "EnvironmentFiles":
            assignments += (host.read_attribute(value.partition(" (")[0]) or "").splitlines()
    variables = {}
    for assignment in assignments:
        with contextlib.suppress(ValueError):
            variables.update(dict(word.partition("=")[::2] for word in shlex.split(assignment, comments=True)))
    return re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda match: variables.get(match[1] or match[2], ""), command)


def control(host: Host, verb: str, name: str) -> None:
    """Start, restart, stop, enable or disable a unit."""
    unit = f"{name}.service"
    if verb in ("start", "restart"):
        # systemd refuses to start a unit that has just failed several times, which is when a restore needs it.
        host.run(["systemctl", "reset-failed", unit])
    done = host.run(["systemctl", verb, unit], timeout=COMMAND_TIMEOUT)
    if done.returncode != 0:
        raise HostError(f"systemctl {verb} {name} failed: {done.last_line}")

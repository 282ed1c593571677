"""Waits until OpenSM on this host is a standby that will stay one, or a master that has swept."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Optional

from ..core.errors import HostError
from ..core.host import Host
from ..core.services import Process
from . import conf
from .installation import find_process
from .log import MASTER, STANDBY, Run
from .logfile import Mark, latest_run, mark_end, run_since
from .managers import ask_master
from .observe import Observed
from .settings import Settings
from .wanted import proof_keys

POLL_SECONDS = 0.3
# How long a unit that has just been started may take to have a process.
SPAWN_SECONDS = 10
# Discovering and routing a fabric take CPU time or log errors. A daemon that does neither for this long is stuck.
STALL_SECONDS = 12
_IDLE_CPU_SECONDS = 0.1


class StalledError(HostError):
    """OpenSM runs but does nothing, as it can after a handover in which a packet went unanswered."""


@dataclass
class _Standby:
    host: Host
    seen: Observed
    since: Optional[float] = None

    def will_stay_one(self) -> bool:
        self.since = self.since or time.monotonic()
        keys, master = self.seen.keys, ask_master(self.host, self.seen.query_port)
        guids = [port.guid for port in self.seen.own_ports] or [2**64]
        # The higher priority wins, then the lower GUID.
        own_rank = (conf.number(keys.get("sm_priority")) or 0, -min(guids))
        if master and master.guid not in guids and (master.priority, -master.guid) > own_rank:
            return True
        # A standby that no master answered would have taken over by now.
        poll = (conf.number(keys.get("sminfo_polling_timeout")) or 0) / 1000
        return time.monotonic() - self.since > poll * ((conf.number(keys.get("polling_retry_number")) or 0) + 3)


@dataclass
class _Activity:
    log_size: int = -1
    cpu_seconds: float = 0
    since: float = 0

    def has_stalled(self, log_size: int, process: Process) -> bool:
        if log_size != self.log_size or process.cpu_seconds > self.cpu_seconds + _IDLE_CPU_SECONDS:
            self.log_size, self.cpu_seconds, self.since = log_size, process.cpu_seconds, time.monotonic()
        return time.monotonic() - self.since > STALL_SECONDS


def await_process(host: Host, settings: Settings) -> None:
    deadline = time.monotonic() + SPAWN_SECONDS
    while find_process(host, settings) is None:
        if time.monotonic() > deadline:
            raise HostError("OpenSM did not start again. Read its log, and `systemctl status` for its unit.")
        time.sleep(POLL_SECONDS)


def await_election(host: Host, settings: Settings, seen: Observed, mark: Optional[Mark] = None) -> Run:
    """With a mark, only what is logged after it counts."""
    process = seen.installation.process
    if process is None:
        raise HostError("OpenSM is not running. Read its log, and `systemctl status` for its unit.")
    deadline, standby, activity = time.monotonic() + settings.timeout, _Standby(host, seen), _Activity()
    # Only a site's own file, restored or never managed, keeps SUBNET UP out of the log.
    logs_sweeps = not proof_keys(seen.keys)
    while True:
        run = _read_run(host, seen, process, mark)
        if run.state == MASTER and (run.subnet_up or run.unrouted or not logs_sweeps):
            return run
        if run.state != STANDBY:
            standby.since = None
        elif standby.will_stay_one():
            return run
        now = find_process(host, settings)
        if now is None or now.identity != process.identity:
            raise HostError(f"OpenSM exited. {(run.file_errors or [f'{seen.log_file} may say why.'])[0]}")
        is_quiet = activity.has_stalled(mark_end(host, seen.log_file).size, now)
        if is_quiet and run.announced and run.state != STANDBY and run.engine is None:
            raise StalledError(f"OpenSM became {run.state}, and then did nothing. Read {seen.log_file}.")
        if time.monotonic() > deadline:
            reached = "a sweep with errors" if run.sweep_failed else f"the state {run.state or 'unknown'}"
            raise HostError(
                f"OpenSM got no further than {reached} in {settings.timeout} s. "
                f"Read {seen.log_file}, or raise opensm_timeout. {run.reason}".strip()
            )
        time.sleep(POLL_SECONDS)


def _read_run(host: Host, seen: Observed, process: Process, mark: Optional[Mark]) -> Run:
    run = latest_run(host, seen.log_file, process) if mark is None else run_since(host, seen.log_file, mark)
    if run.exited:  # These lines are from the previous process.
        return Run()
    return run if run.state or mark is not None else seen.run

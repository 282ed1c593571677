"""Waits until the election is over, and reads the proof of a change if this host is then the master."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Optional

from ..core.assessment import Assessment
from ..core.backup import changing
from ..core.errors import HostError
from ..core.host import Host
from . import conf
from .installation import find_process
from .judge_run import judge_engine, judge_sweep
from .log import MASTER, STANDBY, Run
from .logfile import Mark, latest_run, run_since
from .managers import ask_master
from .observe import Observed, observe
from .record import read_record
from .settings import Settings
from .wanted import acceptable_engines, proof_keys

POLL_SECONDS = 0.3
# How long a unit that has just been started may take to have a process.
SPAWN_SECONDS = 10


@dataclass
class _Standby:
    """Tells when a standby will stay one."""

    host: Host
    seen: Observed
    since: Optional[float] = None

    def is_settled(self) -> bool:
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


def await_process(host: Host, settings: Settings) -> None:
    deadline = time.monotonic() + SPAWN_SECONDS
    while find_process(host, settings) is None:
        if time.monotonic() > deadline:
            raise HostError("OpenSM did not come back. `systemctl status` and its log say why.")
        time.sleep(POLL_SECONDS)


def await_election(host: Host, settings: Settings, seen: Observed, mark: Optional[Mark] = None) -> Run:
    """The run, once it is a settled standby or a master that has swept. With a mark, only what is newer counts."""
    process = seen.installation.process
    if process is None:
        raise HostError("OpenSM is not running. `systemctl status` and its log say why.")

    def read() -> Run:
        if mark is not None:
            return run_since(host, seen.log_file, mark)
        run = latest_run(host, seen.log_file, process.started)
        return run if run.state else seen.run

    return _await(host, settings, seen, read)


def failure_of(settings: Settings, seen: Observed, run: Run) -> Optional[str]:
    """Why a master's run does not prove the declared settings."""
    if run.state != MASTER:
        return None
    findings = judge_sweep(replace(run, file_errors=[each for each in run.file_errors if _is_ours(each, settings)]))
    if run.unrouted or (settings.declares_routing and run.engine):
        findings.insert(0, judge_engine(run, acceptable_engines(settings, seen.keys)))
    return next((finding.message for finding in findings if finding.status == "fault"), None)


def _is_ours(file_error: str, settings: Settings) -> bool:
    """An old mistake in a file that Railwright does not manage is a finding, but no reason to undo a change."""
    if "QoS" in file_error:
        return bool(settings.qos_policy)
    return settings.declares_routing if "guids file" in file_error else settings.partitions is not None


def prove(host: Host, settings: Settings) -> Assessment:
    """Raises HostError with OpenSM's own reason if this host is the master and does not do as declared."""
    seen = observe(host, settings)
    run = await_election(host, settings, seen)
    if failure := failure_of(settings, seen, run):
        raise HostError(failure)
    return Assessment(judge_sweep(run), facts={"opensm": {"state": run.state, "engine": run.engine}})


def accept(host: Host) -> None:
    """The changes so far are proved, so a later failure does not undo them."""
    with changing(host):
        record = read_record(host)
        if record.unproved:
            record.unproved = []
            record.save(host)


def _await(host: Host, settings: Settings, seen: Observed, read: Callable[[], Run]) -> Run:
    deadline = time.monotonic() + settings.timeout
    standby = _Standby(host, seen)
    # Only a site's own file, restored or never managed, keeps SUBNET UP out of the log.
    logs_sweeps = not proof_keys(seen.keys)
    while True:
        run = read()
        if run.exited:  # The last words of the process before this one.
            run = Run()
        if run.state == MASTER and (run.subnet_up or run.unrouted or not logs_sweeps):
            return run
        if run.state != STANDBY:
            standby.since = None
        elif standby.is_settled():
            return run
        now = find_process(host, settings)
        if now is None or now.identity != getattr(seen.installation.process, "identity", None):
            raise HostError(f"OpenSM exited. {' '.join(run.file_errors[:1]) or f'{seen.log_file} may say why.'}")
        if time.monotonic() > deadline:
            reached = "a sweep with errors" if run.sweep_failed else f"the state {run.state or 'unknown'}"
            raise HostError(
                f"OpenSM got no further than {reached} in {settings.timeout} s. "
                f"Read {seen.log_file}, or raise opensm_timeout. {run.reason}".strip()
            )
        time.sleep(POLL_SECONDS)

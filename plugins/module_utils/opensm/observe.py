"""Reads one subnet manager host into plain facts."""

from __future__ import annotations

import stat
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Optional

from ..core.files import digest
from ..core.host import Host
from ..topology.discovery import LocalPort
from . import conf
from .build import Build, read_build
from .by_table import taken_keys
from .installation import Installation, Port, find_installation, infiniband_ports
from .keys import effective
from .known_keys import NVIDIA_DEFAULTS
from .log import MASTER, STANDBY, Run
from .logfile import latest_run
from .managers import ask_master
from .memory import as_at_start, last_heavy_sweep, with_memory
from .record import Record, read_record
from .settings import Settings
from .ufm import UFM_LOG

STOPPED = "stopped"
# It runs, but is halted or outside its unit, or neither its log nor sminfo tells whether it is the master.
UNKNOWN_STATE = "unknown"
# The keys that name a file whose content shapes the fabric.
FILE_KEYS = (
    "root_guid_file",
    "cn_guid_file",
    "partition_config_file",
    "qos_policy_file",
    "congestion_control_policy_file",
)


@dataclass(frozen=True)
class Observed:
    installation: Installation
    build: Build
    record: Record
    text: Optional[str]
    # By path, the files that FILE_KEYS name. None for one that is not there.
    files: dict[str, Optional[str]]
    ports: list[Port]
    # What the running daemon was given: None, or no entry for a file, where that is not known.
    loaded_keys: Optional[dict[str, str]]
    loaded_files: dict[str, Optional[str]]
    run: Run
    # Every user of the host may read opensm.conf.
    is_public: bool = False

    def effective(self, written: Mapping[str, str]) -> dict[str, str]:
        defaults = self.build.defaults
        if not defaults:
            written = taken_keys(written)
            defaults = {**(NVIDIA_DEFAULTS if self.build.nvidia else {}), **written}
        return {**effective(written, defaults), **self.installation.overrides}

    @property
    def written(self) -> dict[str, str]:
        return conf.parse(self.text or "")

    @property
    def keys(self) -> dict[str, str]:
        """What an OpenSM that started now would use."""
        return self.effective(self.written)

    @property
    def running_keys(self) -> dict[str, str]:
        return self.keys if self.loaded_keys is None else self.effective(self.loaded_keys)

    @property
    def state(self) -> str:
        process = self.installation.process
        if process is None:
            return UNKNOWN_STATE if self.installation.runs_outside_unit else STOPPED
        return UNKNOWN_STATE if process.halted else self.run.state or UNKNOWN_STATE

    @property
    def log_file(self) -> str:
        if self.installation.ufm:
            return UFM_LOG
        return self.running_keys.get("log_file", "")

    @property
    def own_ports(self) -> list[Port]:
        """The ports that OpenSM is bound to, or may be."""
        bound = {conf.number(word) for word in self.running_keys.get("guid", "").split(",")}
        return [port for port in self.ports if port.guid in bound] or self.ports

    @property
    def query_port(self) -> Optional[LocalPort]:
        """The diagnostic tools need telling only on a host with several live ports."""
        live = [port for port in self.own_ports if port.is_up]
        return live[0].local if live and sum(port.is_up for port in self.ports) > 1 else None


def observe(host: Host, settings: Settings) -> Observed:
    installation = find_installation(host, settings)
    build = read_build(host, installation.program) if installation.program else Build("UFM", True, {})
    text = host.read_text(installation.config_file)
    seen = Observed(installation, build, read_record(host), text, {}, infiniband_ports(host), None, {}, Run())
    paths = (conf.path_in(seen.keys, key) for key in FILE_KEYS)
    seen = replace(seen, files={path: host.read_text(path) for path in paths if path})
    seen = replace(seen, is_public=_is_public(host, installation.config_file))
    return _with_run(host, _with_loaded(host, seen))


def _is_public(host: Host, path: str) -> bool:
    try:
        return bool(host.path(path).stat().st_mode & stat.S_IROTH)
    except OSError:  # There is no file yet; one that is made for secrets is private.
        return False


def _with_loaded(host: Host, seen: Observed) -> Observed:
    """A file that has not changed since the daemon started is what it loaded. Otherwise only the record can tell."""
    process, record = seen.installation.process, seen.record
    if process is None:
        return seen
    unchanged = as_at_start(host, process, {**seen.files, seen.installation.config_file: seen.text})
    files = {path: digest(text) for path, text in seen.files.items() if path in unchanged}
    if record.process == process.identity:
        return replace(seen, loaded_keys=record.loaded_keys, loaded_files={**files, **record.loaded_files})
    is_newer = seen.installation.config_file not in unchanged
    return replace(seen, loaded_keys=None if is_newer else seen.written, loaded_files=files)


def _with_run(host: Host, seen: Observed) -> Observed:
    process = seen.installation.process
    if process is None:
        return seen
    swept = last_heavy_sweep(host, seen.running_keys)  # Before the log, so that no sweep falls between the two.
    run = latest_run(host, seen.log_file, process)
    if run.exited:  # That was an earlier process; this one logs elsewhere, or has yet to.
        run = Run()
    if run.state is None and (master := ask_master(host, seen.query_port)):
        run.state = MASTER if master.guid in {port.guid for port in seen.own_ports} else STANDBY
    return replace(seen, run=with_memory(host, process, run, swept, seen.log_file))

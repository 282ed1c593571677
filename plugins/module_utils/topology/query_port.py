"""Chooses the fabric to read on a host that is on several: the one that its OpenSM manages."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Optional

from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from ..core.services import processes_named
from ..core.values import format_guid
from ..opensm import conf
from ..opensm.installation import Port, find_installation, infiniband_ports
from ..opensm.record import read_record
from ..opensm.settings import Settings, parse_settings
from .checks import FABRIC
from .discovery import LocalPort
from .model import Topology

# The opensm role's variables that say which OpenSM is meant.
OPENSM_VARIABLES = ("service", "config_file")
_NOT_KNOWN = "It is not known which fabric OpenSM manages."


class QueryPort(NamedTuple):
    # None leaves the choice to each program, which takes the first active port as an OpenSM without a `guid` does.
    local: Optional[LocalPort] = None
    # OpenSM's port, on a host that has several.
    bound: Optional[Port] = None
    # Why OpenSM's port is not known.
    problem: Optional[str] = None

    def judge(self, topology: Topology) -> list[Finding]:
        """Whether what was discovered is OpenSM's fabric. Two ports of a host may well be on the same one."""
        if self.problem:
            fix = "Correct OpenSM's guid or opensm_service, or name the port in topology_port."
            return [FABRIC("unknown", self.problem, fix=fix)]
        if self.bound is None or self.local is None:
            return []
        guids = {guid for node in topology.nodes.values() for guid in node.port_guids.values()}
        if self.local == self.bound.local or self.bound.guid in guids:
            return [FABRIC("ok", "The fabric that was read is the one that OpenSM is bound to.")]
        expected, actual = (f"{port.device}:{port.number}" for port in (self.bound.local, self.local))
        message = f"topology_port is {actual}, but OpenSM is bound to {expected}, which was not found on that fabric."
        return [FABRIC("unknown", message, expected=expected, actual=actual)]


def choose_port(host: Host, declared: Optional[LocalPort], opensm: Optional[Mapping[str, Any]]) -> QueryPort:
    """`opensm` holds the values of OPENSM_VARIABLES."""
    settings = parse_settings({name: (opensm or {}).get(name) for name in OPENSM_VARIABLES})
    ports = infiniband_ports(host)
    if len({port.guid for port in ports}) < 2:
        return QueryPort(declared)
    try:
        guids = _bound_guids(host, settings)
    except HostError as error:
        # A host without an OpenSM may read a fabric too.
        is_in_doubt = declared is None and processes_named(host, "opensm")
        return QueryPort(declared, problem=f"{_NOT_KNOWN} {error}" if is_in_doubt else None)
    own = [port for port in ports if port.guid in guids]
    if guids and not own:
        problem = f"{_NOT_KNOWN} Its guid is {format_guid(guids[0])}, which is not a port of this host."
        return QueryPort(declared, problem=None if declared else problem)
    if not own and declared:
        own = [port for port in ports if port.is_up]
    # A port that is down is still asked: the failure says so, where another port would show another fabric.
    bound = next((port for port in own if port.is_up), own[0] if own else None)
    return QueryPort(declared or (bound.local if bound else None), bound)


def _bound_guids(host: Host, settings: Settings) -> list[int]:
    installation, record = find_installation(host, settings), read_record(host)
    if option := installation.overrides.get("guid"):  # Hex here, with or without 0x.
        words = [f"0x{word.lower().removeprefix('0x')}" for word in option.split(",")]
    else:
        is_recorded = installation.process is not None and record.process == installation.process.identity
        keys = (is_recorded and record.loaded_keys) or conf.parse(host.read_text(installation.config_file) or "")
        words = keys.get("guid", "").split(",")
    return [guid for guid in map(conf.number, words) if guid]

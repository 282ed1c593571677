"""Discovers the fabric from a host that is on it. This sends queries only."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Optional

from ..core.errors import HostError, InputError
from ..core.host import Host
from .ibnetdiscover import failed_queries, parse_topology
from .model import Topology

DISCOVERY_TIMEOUT = 120


class LocalPort(NamedTuple):
    """The port to send queries from, on a host that is on more than one fabric."""

    device: str
    number: int = 1


def local_port(value: Any) -> LocalPort:
    written = re.fullmatch(r"([A-Za-z][A-Za-z0-9_.-]*)(?::([1-9][0-9]?))?", str(value).strip())
    if not written or isinstance(value, bool):
        raise ValueError(f"{value!r} is not an InfiniBand port. Write it as mlx5_0 or mlx5_0:1.")
    return LocalPort(written[1], int(written[2] or 1))


def port_arguments(port: Optional[LocalPort]) -> list[str]:
    """The options that select the local port in every program of infiniband-diags."""
    return ["-C", port.device, "-P", str(port.number)] if port else []


def discover(host: Host, port: Optional[LocalPort] = None, timeout: float = DISCOVERY_TIMEOUT) -> Topology:
    """Raises HostError when nothing could be discovered. Check `partial` before reporting anything missing."""
    return discover_with(host, ["ibnetdiscover", *port_arguments(port)], timeout)


def discover_with(host: Host, command: Sequence[str], timeout: float = DISCOVERY_TIMEOUT) -> Topology:
    done = host.run(command, timeout=timeout)
    if done.returncode != 0:
        raise HostError(f"ibnetdiscover failed: {done.last_line}. It needs root and an InfiniBand port that is up.")
    try:
        topology = parse_topology(done.stdout.split("\n"))
    except InputError as error:
        raise HostError(f"ibnetdiscover gave no usable topology. {error}") from error
    topology.messages = done.stderr.splitlines()
    topology.gaps += failed_queries(topology.messages)
    return topology

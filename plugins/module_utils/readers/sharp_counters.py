"""The packet counters of the switches' aggregation nodes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..core.assessment import Assessment
from ..core.errors import HostError
from ..core.host import Host
from ..core.module import describe
from ..topology.query_port import choose_port
from ..topology.settings import parse_settings
from ..validation.counters import read_counters


def read(host: Host, options: Mapping[str, Any]) -> dict[str, Any]:
    port = choose_port(host, parse_settings(options).port, options.get("opensm"))
    if port.problem:
        raise HostError(port.problem)
    return describe(Assessment(facts={"sharp_counters": read_counters(host, port.local)}))

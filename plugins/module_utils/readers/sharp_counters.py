"""The packet counters of the switches' aggregation nodes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..core.assessment import Assessment
from ..core.host import Host
from ..core.module import describe
from ..topology.settings import parse_settings
from ..validation.counters import read_counters


def read(host: Host, options: Mapping[str, Any]) -> dict[str, Any]:
    return describe(Assessment(facts={"sharp_counters": read_counters(host, parse_settings(options).port)}))

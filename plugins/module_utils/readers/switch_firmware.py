"""The firmware of a fabric's switches, in-band."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..core.host import Host
from ..core.module import describe
from ..firmware.settings import parse_switch_settings
from ..firmware.switches.inband import assess
from ..topology import settings as topology


def read(host: Host, options: Mapping[str, Any]) -> dict[str, Any]:
    # The role takes the port from topology_port, which a bad value's message should name.
    port = topology.parse_settings({"port": options.get("port")}).port
    return describe(
        assess(host, parse_switch_settings(options), port, options.get("skip") or (), options.get("opensm"))
    )

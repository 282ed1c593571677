"""The firmware of a host's adapters."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..core.host import Host
from ..core.module import describe
from ..firmware.assess import assess
from ..firmware.settings import parse_settings
from ..gpudirect.settings import parse_pairs
from ..node.hardware import read_hardware


def read(host: Host, options: Mapping[str, Any]) -> dict[str, Any]:
    settings, hardware = parse_settings(options), read_hardware(host, parse_pairs(options))
    return describe(assess(host, settings, hardware, bool(options.get("flashed"))))

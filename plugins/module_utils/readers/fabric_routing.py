"""The subnet managers that answer on a fabric, and what its switches say of adaptive routing and SHARP."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..core.host import Host
from ..core.module import describe
from ..opensm.arguments import opensm_settings
from ..opensm.assess import examine
from ..opensm.fabric import assess_fabric
from ..sharp.service import installed_release
from ..sharp.settings import parse_settings as sharp_settings
from ..sharp.switches import assess_switches


def read(host: Host, options: Mapping[str, Any]) -> dict[str, Any]:
    settings, sharp = opensm_settings(options), sharp_settings(options.get("sharp") or {})
    examined = examine(host, settings)
    assessment = assess_fabric(host, settings, examined, bool(options.get("deep")))
    if sharp.enabled and options.get("deep"):
        release = None if examined.seen.installation.ufm else installed_release(host, sharp)
        assessment.findings += assess_switches(
            host, examined.seen.query_port, sharp.streaming, release, settings.discovery_timeout
        )
    return describe(assessment)

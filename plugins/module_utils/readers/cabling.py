"""A fabric's cabling, port counters and traffic balance."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from ..core.host import Host
from ..core.module import describe
from ..topology.settings import parse_settings
from ..topology.survey import Request, assess


def read(host: Host, options: Mapping[str, Any]) -> dict[str, Any]:
    asked = {each.name: options[each.name] for each in fields(Request) if options.get(each.name) is not None}
    return describe(assess(host, parse_settings(options), Request(**asked)))

"""Every subject of a GPU node. The options are keyed by subject."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..core.host import Host
from ..core.module import describe
from ..node.survey import survey


def read(host: Host, options: Mapping[str, Any]) -> dict[str, Any]:
    return {**describe(survey(host, options, bool(options.get("deep")))), "machine": host.identity()}

"""What a benchmark needs to know of a GPU node."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..core.assessment import Assessment
from ..core.host import Host
from ..core.module import describe
from ..gpudirect.settings import parse_pairs
from ..validation.readiness import read_node


def read(host: Host, options: Mapping[str, Any]) -> dict[str, Any]:
    facts = read_node(host, bool(options.get("ask_gpus")), parse_pairs(options))
    return describe(Assessment(facts={"benchmark": facts}))

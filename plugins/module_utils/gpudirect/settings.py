"""The options of the gpudirect role."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Optional

from ..core.values import Options, choice, integer
from ..pcie.pairing import DeclaredPairs, declared_pairs


@dataclass(frozen=True)
class GpudirectSettings:
    peermem: str = "auto"
    pairs: DeclaredPairs = field(default_factory=dict)
    # In Gb/s. None: that of the node's fastest rail.
    rate: Optional[int] = None
    # In MiB. None: unlimited.
    memlock_minimum: Optional[int] = None


def parse_settings(values: Mapping[str, Any]) -> GpudirectSettings:
    options, default = Options("gpudirect", values), GpudirectSettings()
    settings = GpudirectSettings(
        peermem=options.read("peermem", choice("auto", "required", "audit"), default.peermem),
        pairs=options.read("pairs", declared_pairs, default.pairs),
        rate=options.read("rate", integer(1, 100_000), default.rate),
        memlock_minimum=options.read("memlock_minimum", integer(0), default.memlock_minimum),
    )
    options.finish()
    return settings


def parse_pairs(values: Mapping[str, Any]) -> DeclaredPairs:
    """For the other roles, which take this one option from here."""
    return parse_settings({"pairs": values.get("pairs")}).pairs

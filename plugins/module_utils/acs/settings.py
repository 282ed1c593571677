"""The options of the acs role."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Optional

from ..core.values import Options, boolean, choice, mapping
from ..pcie.tree import full_address
from .patterns import Pattern, pattern

POLICIES = ("auto", "audit", "manual", "conventional", "data_direct", "inline", "numa")


@dataclass(frozen=True)
class AcsSettings:
    policy: str = "audit"
    # By address, over what the policy gives. None takes a bridge out.
    bridges: Mapping[str, Optional[Pattern]] = field(default_factory=dict)
    persistence: str = "auto"
    allow_virtual: bool = False
    # None: go by the hardware.
    nvlink: Optional[bool] = None

    @property
    def managed(self) -> bool:
        return self.policy != "audit"


def parse_settings(values: Mapping[str, Any]) -> AcsSettings:
    options, default = Options("acs", values), AcsSettings()
    settings = AcsSettings(
        policy=options.read("policy", choice(*POLICIES), default.policy),
        bridges=options.read("bridges", _bridges, default.bridges),
        persistence=options.read("persistence", choice("auto", "kernel"), default.persistence),
        allow_virtual=options.read("allow_virtual", boolean, default.allow_virtual),
        nvlink=options.read("nvlink", boolean, default.nvlink),
    )
    if values.get("bridges") and values.get("policy") is None:
        options.refuse("bridges", "needs acs_policy too: manual for these bridges alone, or auto to add to its own.")
    if settings.policy == "manual" and not values.get("bridges"):
        options.refuse("policy", "manual needs acs_bridges, such as {'0000:17:01.0': 'xx000x0'}.")
    options.finish()
    return settings


def _bridges(value: Any) -> dict[str, Optional[Pattern]]:
    return {full_address(key): None if bits is None else pattern(bits) for key, bits in mapping(value).items()}

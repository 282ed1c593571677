"""The options of the acs role."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Optional

from ..core.values import Options, mapping
from ..core.variables import Variables, flag, one_of, read_variables, variable
from ..pcie.tree import full_address
from .patterns import Pattern, pattern

POLICIES = ("auto", "audit", "manual", "conventional", "data_direct", "inline", "numa")


def _bridges(value: Any) -> dict[str, Optional[Pattern]]:
    return {full_address(key): None if bits is None else pattern(bits) for key, bits in mapping(value).items()}


@dataclass(frozen=True)
class AcsSettings:
    policy: str = one_of(
        POLICIES,
        "`auto` sets what the node's platform needs. `conventional`, `data_direct`, `inline` and `numa` do so for one "
        "named platform. `manual` sets only the bridges that are listed. `audit` reports and changes nothing.",
        default="audit",
    )
    bridges: Mapping[str, Optional[Pattern]] = variable(
        "dict",
        _bridges,
        "Patterns for single bridges, which override the policy, as in `{'0000:17:01.0': 'xx000x0'}`. A pattern is "
        "bit 6 to bit 0, with `x` for a bit that is left alone. Null leaves a bridge unmanaged.",
        default={},
    )
    persistence: str = one_of(
        ("auto", "kernel"),
        "`auto` uses the kernel command line with Data Direct and a systemd unit elsewhere. `kernel` uses "
        "`pci=config_acs=` everywhere, which takes a reboot but works under kernel lockdown.",
        default="auto",
    )
    allow_virtual: bool = flag(
        "Whether to change ACS in a virtual machine, or on a host that passes devices to guests, although that can "
        "remove the isolation between them.",
        default=False,
    )
    nvlink: Optional[bool] = flag(
        "Whether all GPUs reach each other over NVLink. If not, the PCIe paths between GPUs are cleared too. By "
        "default true on a node with an NVSwitch or a known SXM GPU."
    )

    # The node's files do not outlast a boot, so the image sets the bits, and the boot server the command line.
    from_image: bool = False

    @property
    def managed(self) -> bool:
        return self.policy != "audit"


VARIABLES = Variables("acs", AcsSettings)


def parse_settings(values: Mapping[str, Any]) -> AcsSettings:
    options = Options("acs", values)
    settings = read_variables(options, AcsSettings, from_image=bool(values.get("from_image")))
    if values.get("bridges") and values.get("policy") is None:
        options.refuse(
            "bridges", "needs acs_policy too: manual sets only these bridges, and auto sets them and others."
        )
    if settings.policy == "manual" and not values.get("bridges"):
        options.refuse("policy", "manual needs acs_bridges, such as {'0000:17:01.0': 'xx000x0'}.")
    options.finish()
    return settings

"""The options of the gpudirect role."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Optional

from ..core.values import Options, integer
from ..core.variables import Variables, one_of, read_variables, variable
from ..pcie.pairing import DeclaredPairs, declared_pairs


@dataclass(frozen=True)
class GpudirectSettings:
    peermem: str = one_of(
        ("auto", "required", "audit"),
        "`auto` loads nvidia_peermem now and at boot unless dma-buf is available. `required` loads it in any case, "
        "for software that cannot use dma-buf. `audit` reports and changes nothing.",
        default="auto",
    )
    pairs: DeclaredPairs = variable(
        "dict",
        declared_pairs,
        "The NICs of a GPU, for when the derived pairing is wrong, as in `{0: mlx5_0, '0000:3b:00.0': [mlx5_3, "
        "mlx5_4]}`. A GPU is its index or PCI address, and a NIC its device name or PCI address. GPUs that are not "
        "named keep their derived NIC. ACS and `NCCL_IB_HCA` follow this too.",
        default={},
    )
    rate: Optional[int] = variable(
        "int",
        integer(1, 100_000),
        "The rate of each rail in Gb/s, such as `400`. By default the rate of the node's fastest rail.",
    )
    memlock_minimum: Optional[int] = variable(
        "int",
        integer(0),
        "The least memory in MiB that slurmd must be allowed to lock. By default it must have no limit at all.",
    )
    # The node's files do not outlast a boot, so the image loads the module.
    from_image: bool = False


VARIABLES = Variables("gpudirect", GpudirectSettings)
# The option that the other modules for a node take from this role.
PAIRS = VARIABLES.only("pairs")


def parse_settings(values: Mapping[str, Any]) -> GpudirectSettings:
    options = Options("gpudirect", values)
    settings = read_variables(options, GpudirectSettings, from_image=bool(values.get("from_image")))
    options.finish()
    return settings


def parse_pairs(values: Mapping[str, Any]) -> DeclaredPairs:
    """For the other roles, which take this one option from here."""
    return parse_settings({"pairs": values.get("pairs")}).pairs

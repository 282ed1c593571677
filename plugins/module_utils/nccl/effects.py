"""Which of the fabric's features a job gets with an NCCL environment."""

from __future__ import annotations

from collections.abc import Mapping

from .reading import read_integer
from .variables import ADAPTIVE_ROUTING, COLLNET


def turns_sharp_off(name: str, value: str) -> bool:
    """Whether it keeps SHARP's plugin from working, although NCCL asks for it."""
    if name in ("NCCL_SHARP_DISABLE", "NCCL_IBEXT_DISABLE"):
        return read_integer(value)[0] != 0
    return name == "NCCL_NET_PLUGIN" and value.lower() == "none"


def features(values: Mapping[str, str], *, has_plugin: bool, needs_dma_buf: bool) -> dict[str, bool]:
    def number(name: str, default: int) -> int:
        return read_integer(values[name])[0] if values.get(name) else default

    uses_fabric = not number("NCCL_IB_DISABLE", 0) and values.get("NCCL_NET", "").upper() != "SOCKET"
    is_local = values.get("NCCL_NET_GDR_LEVEL", "").upper() in ("0", "LOC")
    has_sharp = has_plugin and not any(turns_sharp_off(*each) for each in values.items())
    return {
        "adaptive_routing": uses_fabric and number(ADAPTIVE_ROUTING, 1) != 0,
        "sharp": uses_fabric and has_sharp and number(COLLNET, 0) == 1,
        "gpudirect": uses_fabric and not is_local and not (needs_dma_buf and not number("NCCL_DMABUF_ENABLE", 1)),
    }

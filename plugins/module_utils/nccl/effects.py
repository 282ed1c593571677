"""Which of the fabric's features a job gets with an NCCL environment. None is "not known"."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Optional

from .lint import Context, turns_sharp_off
from .reading import read_integer, selects
from .variables import ADAPTIVE_ROUTING, COLLNET

# Each can keep jobs from a feature, depending on the job or on what is installed.
_MAY_STOP_SHARP = ("NCCL_NET", "NCCL_NET_PLUGIN", "NCCL_COLLNET_NODE_THRESHOLD", "NCCL_ALGO")
_MAY_STOP_ADAPTIVE_ROUTING = "NCCL_IB_AR_THRESHOLD"
_USUAL_THRESHOLD = 8192


def features(values: Mapping[str, str], context: Context, *, has_plugin: bool) -> dict[str, Optional[bool]]:
    def number(name: str, default: int) -> int:
        return read_integer(values[name])[0] if values.get(name) else default

    has_adapter = any(selects(values.get("NCCL_IB_HCA", ""), device) for device in context.devices)
    if number("NCCL_IB_DISABLE", 0) or values.get("NCCL_NET", "").upper() == "SOCKET" or not has_adapter:
        return dict.fromkeys(("adaptive_routing", "sharp", "gpudirect"), False)
    is_adaptive_level = not context.adaptive_levels or number("NCCL_IB_SL", 0) in context.adaptive_levels
    adaptive = is_adaptive_level and number(ADAPTIVE_ROUTING, 1) != 0
    sharp = has_plugin and number(COLLNET, 0) == 1 and not any(turns_sharp_off(*each) for each in values.items())
    sharp = sharp and not re.fullmatch(r"(?i)(ring|tree|pat|,)+", values.get("NCCL_ALGO", ""))
    is_local = values.get("NCCL_NET_GDR_LEVEL", "").upper() in ("0", "LOC")
    return {
        "adaptive_routing": None if adaptive and number(_MAY_STOP_ADAPTIVE_ROUTING, 0) > _USUAL_THRESHOLD else adaptive,
        "sharp": None if sharp and any(map(values.get, _MAY_STOP_SHARP)) else sharp,
        "gpudirect": not is_local and not (context.needs_dma_buf and not number("NCCL_DMABUF_ENABLE", 1)),
    }

"""What the names and values in an NCCL environment really do."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Optional

from ..core.findings import Finding, Status
from ..core.values import suggestion
from . import checks
from .reading import listed_devices, read_integer, selects
from .variables import COLLNET, DEBUGGING, INTEGERS, KNOWN, RETIRED

Verdict = Optional[tuple[Status, str]]

_INVENTED = {"NCCL_NET_BUFFER_SIZE": "NCCL_BUFFSIZE, in bytes"}
_MOST_DEVICES = 32
_DEFAULT_RETRIES = 7


@dataclass(frozen=True)
class Context:
    """What is known about the node, apart from the values. Empty for a saved file."""

    devices: Sequence[str] = ()
    rails: Sequence[str] = ()
    adaptive_levels: Sequence[int] = ()
    # Set by Railwright for a stated reason.
    derived: Collection[str] = ()
    needs_dma_buf: bool = False
    file_exists: Callable[[str], bool] = lambda path: True


def lint(values: Mapping[str, str], context: Context) -> list[Finding]:
    findings = []
    for name, value in values.items():
        if name in KNOWN:
            verdict = None if name in context.derived else _judge_value(name, value, values, context)
            if verdict:
                findings.append(checks.VALUE(*verdict, subject=name, actual=value))
        elif re.fullmatch(r"\w+", name):
            problem = _judge_name(name)
            if problem:
                findings.append(checks.VARIABLE("advice", problem, subject=name))
    return findings


def turns_sharp_off(name: str, value: str) -> bool:
    """Whether it keeps SHARP's plugin from working, although NCCL asks for it."""
    if name in ("NCCL_SHARP_DISABLE", "NCCL_IBEXT_DISABLE"):
        return read_integer(value)[0] != 0
    return name == "NCCL_NET_PLUGIN" and value.lower() == "none"


def _judge_name(name: str) -> Optional[str]:
    if name in _INVENTED:
        return f"{name} does not exist in any NCCL, and has no effect. The real setting is {_INVENTED[name]}."
    if name in RETIRED:
        return f"NCCL releases after {RETIRED[name]} do not read {name}."
    # Other libraries' variables may be kept here too, so only a near miss of the prefix counts.
    if not re.match(r"(?i)N?C+L+_|NC+L", name):
        return None
    return f"NCCL is not known to read {name}.{suggestion(name.upper(), sorted(KNOWN))}"


def _judge_value(name: str, value: str, values: Mapping[str, str], context: Context) -> Verdict:
    if name == "NCCL_IB_HCA":
        return _judge_hca_list(value, context)
    if not value:
        return None
    if values.get(COLLNET) == "1" and turns_sharp_off(name, value):
        return "fault", f"This {name} turns SHARP off, although {COLLNET} asks for it."
    if name in INTEGERS:
        number, whole = read_integer(value)
        if not whole:
            return "fault", f"NCCL reads this value of {name} as the number {number}."
        retries = read_integer(values.get("NCCL_IB_RETRY_CNT") or str(_DEFAULT_RETRIES))[0]
        verdict = _judge_timeout(number, retries) if name == "NCCL_IB_TIMEOUT" else _judge_number(name, number, context)
    else:
        verdict = _judge_word(name, value, context)
    if verdict is None and name in DEBUGGING:
        return "advice", f"NVIDIA lists {name} among the debugging settings, which should not stay set in production."
    return verdict


def _judge_number(name: str, number: int, context: Context) -> Verdict:
    if name == "NCCL_IB_DISABLE" and number:
        return "fault", "NCCL_IB_DISABLE turns InfiniBand off: jobs fall back to TCP, and still finish."
    if name == "NCCL_DMABUF_ENABLE" and not number and context.needs_dma_buf:
        return "fault", f"{name}=0 turns GPUDirect RDMA off on this node, until nvidia_peermem is loaded."
    if name == "NCCL_IB_ADAPTIVE_ROUTING" and number not in (0, 1, -2):
        return "advice", f"{name} is only on or off, so {number} acts as 1, which is the default on InfiniBand."
    if name == "NCCL_IB_ADAPTIVE_ROUTING" and number == 1:
        return "advice", f"{name} is already 1 on InfiniBand by default."
    if name == "NCCL_NET_SHARED_BUFFERS" and number == 1:
        return "advice", f"{name}=1 is already the default, and has nothing to do with routing."
    if name == "NCCL_COLLNET_ENABLE" and number not in (0, 1):
        return "fault", f"Some releases of NCCL turn SHARP on only when {name} is exactly 1."
    if name == "NCCL_IB_SL" and context.adaptive_levels and number not in context.adaptive_levels:
        return "fault", "The fabric does not route this service level adaptively."
    return None


def _judge_timeout(exponent: int, retries: int) -> Verdict:
    if not 0 < exponent < 32:
        return "fault", "With this NCCL_IB_TIMEOUT, a job waits for a dead peer forever."
    minutes = round(4.096e-6 * 2**exponent * retries / 60)
    if minutes < 5:
        return None
    wait = "about an hour" if 50 <= minutes <= 70 else f"about {minutes} minutes"
    return "advice", f"This NCCL_IB_TIMEOUT hides a dead peer for {wait}. The default, 20, reports one in 30 seconds."


def _judge_word(name: str, value: str, context: Context) -> Verdict:
    word = value.upper()
    if name == "NCCL_NET" and word == "SOCKET":
        return "fault", "NCCL_NET=Socket sends all traffic over TCP."
    if name == "NCCL_NET_GDR_LEVEL" and word in ("0", "LOC"):
        return "fault", "This NCCL_NET_GDR_LEVEL turns GPUDirect RDMA off."
    if name == "NCCL_DEBUG" and word in ("INFO", "TRACE"):
        return "advice", "This NCCL_DEBUG is a debugging setting that fills every job's output. WARN is enough."
    if name == "NCCL_DEBUG" and word.isalpha() and word not in ("NONE", "VERSION", "WARN", "ABORT"):
        return "advice", "NCCL does not know this NCCL_DEBUG level, and logs nothing. The usual one is WARN."
    if name == "NCCL_ALGO":
        return (
            "advice",
            "NCCL_ALGO is a debugging setting. Collectives that do not support the forced algorithm fail.",
        )
    if name in ("NCCL_TOPO_FILE", "NCCL_GRAPH_FILE") and not context.file_exists(value):
        return "fault", f"The file that {name} names is not on this node."
    return None


def _judge_hca_list(value: str, context: Context) -> Verdict:
    names = listed_devices(value)
    if not names:
        return "fault", "NCCL_IB_HCA names no device, so NCCL uses every adapter (or none, after ^)."
    if any(re.search(r"""[\s=^"']""", name) for name in names):
        return "fault", "A stray character is part of a name in NCCL_IB_HCA. The form is [^][=]name,name."
    if len(names) > _MOST_DEVICES:
        return "fault", f"NCCL reads only the first {_MOST_DEVICES} devices of NCCL_IB_HCA."
    if context.devices and not any(selects(value, device) for device in context.devices):
        return "fault", "NCCL_IB_HCA selects no adapter of this node, so jobs fall back to TCP."
    if not value.removeprefix("^").startswith("="):
        return (
            "advice",
            "Without a leading =, NCCL_IB_HCA matches by prefix: mlx5_1 also stands for mlx5_10 to mlx5_19.",
        )
    chosen = {device for device in context.devices if selects(value, device)}
    if context.rails and chosen != set(context.rails):
        return "advice", f"NCCL_IB_HCA does not select exactly this node's rails, {','.join(context.rails)}."
    return None

"""The verdicts on point-to-point tests."""

from __future__ import annotations

import math
from typing import Optional

from ..causes.judge import judge_errors
from ..core.findings import Finding
from . import checks
from .judge_failure import FAILED, with_causes
from .judge_floor import FLOOR, UNDER_FLOOR, with_fall
from .marks import Mark
from .output import format_size
from .transfer import Transfer

_LINK_RATES = (56, 100, 200, 400, 800)
_SMALLEST_USEFUL = 64 * 2**10
# By this size a healthy curve is near its plateau.
_LEVEL_BY = 2**20
# In microseconds, by whether the buffers may be on a GPU: the most that is usual through a few switches, and far more.
_USUAL_LATENCY, _WORST_LATENCY = {False: 5, True: 25}, {False: 10, True: 50}
# Less than this is shared memory.
_LEAST_LATENCY = 0.6
_SMALL = 64
ONE_RAIL_FIX = "Run on two nodes with one HCA each (UCX_MAX_RNDV_RAILS=1), and check validate_link_gbps."
_ONE_NODE = "The data stayed within one node, so this is not a figure for the fabric."
_TWO_NODES = "Run the two ends on two nodes."
_TCP_FIX = (
    "The MPI may have fallen back to TCP, as it does in a container without /dev/infiniband: run with UCX_TLS=^tcp to "
    "forbid that. Otherwise check the port's rate with ibstat, and the PCIe links and ACS with `railwright drift`."
)


def judge_transfer(transfer: Transfer, mark: Optional[Mark], link_gbps: Optional[float]) -> list[Finding]:
    completion = _judge_completion(transfer)
    errors = judge_errors(transfer.errors, math.inf if transfer.complete else 0, ended_at=transfer.ended_at)
    findings = with_causes(completion, errors)
    if transfer.failure or transfer.wrong or not transfer.bandwidth:
        return findings
    measured = _judge_latency(transfer) if transfer.microseconds else [_judge_bandwidth(transfer, mark, link_gbps)]
    if not transfer.complete:  # Some rows of a table can show a fault, but no more than that.
        curve = transfer.bandwidth
        is_level = curve.largest_size >= _LEVEL_BY and not curve.still_rising
        shows_enough = transfer.microseconds or curve.fall or is_level
        return findings + [each for each in measured if each.status == "fault" and shows_enough]
    findings += measured
    if transfer.over_ethernet:
        fix = "On an InfiniBand cluster, name one of the rails with -d."
        findings.append(checks.TRANSPORT("advice", "The port is Ethernet (RoCE), not InfiniBand.", fix=fix))
    return findings


def judge_other_benchmark(transfer: Transfer) -> list[Finding]:
    """Its figures are not judged, but its failure is."""
    errors = [each for each in judge_errors(transfer.errors) if each.status == "fault"]
    return with_causes(_judge_completion(transfer), errors) if transfer.failure else errors


def judge_gpu_against_host(transfer: Transfer, best_from_host: Optional[float]) -> list[Finding]:
    """The same test from host memory shows what the link can do, so a shortfall here is inside the node."""
    figure = transfer.per_direction or 0.0
    if not (transfer.complete and transfer.gpu_memory and best_from_host and figure < 0.75 * best_from_host):
        return []
    message = (
        f"From GPU memory this test gives {figure / best_from_host:.0%} of what it gives from host memory. "
        "The likely cause is PCIe or ACS, not the switch."
    )
    return [checks.GPUDIRECT("advice", message, actual=_describe(transfer), fix=checks.POINT_TO_POINT.fix)]


def _judge_completion(transfer: Transfer) -> Finding:
    if transfer.failure:
        return checks.RUN("fault", FAILED, actual=str(transfer.failure))
    if transfer.wrong:
        return checks.RUN("fault", "The run gave wrong values.", actual=str(transfer.wrong))
    if not transfer.complete:
        size = transfer.bandwidth.largest_size
        reached = f"after {format_size(size)}" if transfer.bandwidth else "before its first result"
        fix = "The job hung, the file is cut off, or the sizes were limited. Run to 4 MiB or more, and save all output."
        return checks.RUN("unknown", f"The output stops {reached}.", fix=fix)
    return checks.RUN("ok", "The run finished, and reported no wrong values.")


def _judge_bandwidth(transfer: Transfer, mark: Optional[Mark], link_gbps: Optional[float]) -> Finding:
    # A tenth of slack, since HCAs are marketed by a round figure.
    if transfer.within_one_node or (transfer.per_direction or 0) * 8 > 1.1 * _LINK_RATES[-1]:
        return checks.POINT_TO_POINT("unknown", _ONE_NODE, actual=_describe(transfer), fix=_TWO_NODES)
    return with_fall(_judge_largest_size(transfer, mark, link_gbps), transfer.bandwidth)


def _judge_latency(transfer: Transfer) -> list[Finding]:
    size, time = transfer.microseconds.points[0]
    measured, on_gpu = f"{time:.2f} us at {format_size(size)}", transfer.gpu_memory is not False
    if transfer.within_one_node or time < _LEAST_LATENCY:
        return [checks.LATENCY("unknown", _ONE_NODE, actual=measured, fix=_TWO_NODES)]
    expected = f"at most {_USUAL_LATENCY[on_gpu]} us"
    if size > _SMALL:
        latency = checks.LATENCY("unknown", "The table has no small message.", fix="Run it with its default sizes.")
    elif time > _WORST_LATENCY[on_gpu]:
        message = "Latency is far over what InfiniBand gives."
        latency = checks.LATENCY("fault", message, expected=expected, actual=measured, fix=_TCP_FIX)
    elif time > _USUAL_LATENCY[on_gpu]:
        latency = checks.LATENCY("advice", "Latency is high for InfiniBand.", expected=expected, actual=measured)
    else:
        latency = checks.LATENCY("ok", "Latency is as low as InfiniBand gives.", actual=measured)
    if transfer.bandwidth.largest_size < _LEVEL_BY or (transfer.per_direction or 0) >= FLOOR:
        return [latency]
    return [latency, checks.POINT_TO_POINT("fault", UNDER_FLOOR, actual=_describe(transfer), fix=_TCP_FIX)]


def _judge_largest_size(transfer: Transfer, mark: Optional[Mark], link_gbps: Optional[float]) -> Finding:
    figure, measured = transfer.per_direction or 0.0, _describe(transfer)
    if transfer.bandwidth.largest_size < _SMALLEST_USEFUL:
        message = "The messages were too small to show bandwidth."
        return checks.POINT_TO_POINT("unknown", message, actual=measured, fix="Run with -a, or with -s 8388608.")
    if link_gbps and figure * 8 > 1.1 * link_gbps:
        message = "The result is more than one link can carry: the data took several rails, or stayed within one node."
        return checks.POINT_TO_POINT("unknown", message, actual=measured, fix=ONE_RAIL_FIX)
    if mark is None:
        return _judge_without_mark(transfer, figure, measured)
    if figure >= mark.value:
        return checks.POINT_TO_POINT("ok", "Bandwidth reaches its pass mark.", expected=str(mark), actual=measured)
    message, next_step = (
        "Bandwidth levels off under its pass mark. The likely cause is PCIe or ACS, not the switch.",
        None,
    )
    if link_gbps and figure * 8 < 0.2 * link_gbps:
        message, next_step = "Bandwidth is far under the link rate.", _slowest_fix(transfer)
    return checks.POINT_TO_POINT("fault", message, expected=str(mark), actual=measured, fix=next_step)


def _judge_without_mark(transfer: Transfer, figure: float, measured: str) -> Finding:
    if figure < FLOOR:
        return checks.POINT_TO_POINT("fault", UNDER_FLOOR, actual=measured, fix=_slowest_fix(transfer))
    rate = next((rate for rate in _LINK_RATES if figure * 8 <= rate), _LINK_RATES[-1])
    message = (
        f"Bandwidth is {measured}: {figure * 8 / rate:.0%} of a {rate} Gb/s link. No link rate was given. "
        "If the link is faster than that, the likely cause is PCIe or ACS."
    )
    fix = "Set validate_link_gbps (with inspect: -e validate_link_gbps=400) or validate_min_pair_bandwidth."
    return checks.POINT_TO_POINT("advice", message, fix=fix)


def _slowest_fix(transfer: Transfer) -> Optional[str]:
    """perftest talks to the HCA itself, and cannot fall back."""
    return _TCP_FIX if transfer.benchmark.startswith("osu") else None


def _describe(transfer: Transfer) -> str:
    one_way = f"{transfer.per_direction or 0:.1f} GB/s"
    both = transfer.bandwidth.at_largest_size or 0
    return f"{one_way} each way ({both:.1f} in both)" if transfer.bidirectional else one_way

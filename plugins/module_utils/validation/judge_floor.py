"""What is wrong with a curve between two nodes, whatever its pass mark."""

from __future__ import annotations

from dataclasses import replace

from ..core.findings import Finding
from .curve import Curve

# In GB/s one way: less than the slowest link that Railwright's hardware has would give, even at half its rate.
FLOOR = 5.0
UNDER_FLOOR = "Bandwidth is far under what an InfiniBand link of 56 Gb/s or more gives."
_FALL_FIX = (
    "Large messages take another protocol or path than small ones. Likely causes, in order: ACS or the IOMMU on the "
    "path of GPUDirect RDMA; congestion, or a link that loses packets under load; a forced algorithm, protocol or "
    "rendezvous threshold. Check the nodes and the cables: railwright drift --deep"
)


def with_fall(verdict: Finding, curve: Curve) -> Finding:
    """A collapse is a fault, even where the figure reaches its mark. A smaller fall is advice."""
    fall = curve.fall
    if fall is None:
        return verdict
    if fall.is_collapse:
        message = f"{verdict.message} {fall}" if verdict.status == "fault" else f"Bandwidth collapses. {fall}"
        return replace(verdict, status="fault", message=message, fix=_FALL_FIX)
    status = "advice" if verdict.status == "ok" else verdict.status
    return replace(verdict, status=status, message=f"{verdict.message} {fall}", fix=verdict.fix or _FALL_FIX)

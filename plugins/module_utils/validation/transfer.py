"""One point-to-point bandwidth test, by OSU or perftest, in GB/s of 10^9 bytes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Optional

from .curve import Curve
from .output import Quote


@dataclass
class Transfer:
    benchmark: str
    # The figures are then the sum of both directions, as the tools print them.
    bidirectional: bool = False
    # False for latency tests and the like, of which only the name is kept.
    judged: bool = True
    gpu_memory: Optional[bool] = None
    within_one_node: bool = False
    over_ethernet: bool = False
    bandwidth: Curve = field(default_factory=Curve)
    finished: bool = False
    wrong: Optional[Quote] = None
    failure: Optional[Quote] = None
    simulated: bool = False

    @property
    def per_direction(self) -> Optional[float]:
        peak = self.bandwidth.peak
        return None if peak is None else peak / (2 if self.bidirectional else 1)

    @property
    def complete(self) -> bool:
        return self.finished and bool(self.bandwidth) and not (self.wrong or self.failure)

    def facts(self) -> dict[str, Any]:
        peak, per_direction = self.bandwidth.peak, self.per_direction
        return {
            "benchmark": self.benchmark,
            "bidirectional": self.bidirectional,
            "gpu_memory": self.gpu_memory,
            "peak_gb_per_s": peak and round(peak, 3),
            "per_direction_gb_per_s": per_direction and round(per_direction, 3),
            "complete": self.complete,
            "curve": [list(point) for point in self.bandwidth.points],
        }

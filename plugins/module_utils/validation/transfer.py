"""One point-to-point test, by OSU or perftest. Bandwidth is in GB/s of 10^9 bytes."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, Optional

from ..causes.errors import ErrorLog
from .curve import Curve
from .output import Quote


@dataclass
class Transfer:
    benchmark: str
    # The figures are then the sum of both directions, as the tools print them.
    bidirectional: bool = False
    # False for the other benchmarks of these suites, of which only the name is kept.
    judged: bool = True
    gpu_memory: Optional[bool] = None
    within_one_node: bool = False
    over_ethernet: bool = False
    bandwidth: Curve = field(default_factory=Curve)
    # Only osu_latency has these. Its bandwidth is that of one message at a time.
    microseconds: Curve = field(default_factory=Curve)
    # Its two ends, where the output names them.
    ends: tuple[str, ...] = ()
    errors: ErrorLog = field(default_factory=ErrorLog)
    finished: bool = False
    # The line of its last result.
    ended_at: float = math.inf
    wrong: Optional[Quote] = None
    failure: Optional[Quote] = None
    simulated: bool = False

    @property
    def per_direction(self) -> Optional[float]:
        """At the largest size, on which the verdict rests."""
        figure = self.bandwidth.at_largest_size
        return None if figure is None else figure / (2 if self.bidirectional else 1)

    @property
    def complete(self) -> bool:
        return self.finished and bool(self.bandwidth) and not (self.wrong or self.failure)

    def facts(self) -> dict[str, Any]:
        peak, large = self.bandwidth.peak, self.per_direction
        return {
            "benchmark": self.benchmark,
            "bidirectional": self.bidirectional,
            "gpu_memory": self.gpu_memory,
            "peak_gb_per_s": peak and round(peak, 3),
            "per_direction_gb_per_s": peak and round(peak / (2 if self.bidirectional else 1), 3),
            "large_gb_per_s": large and round(large, 3),
            **({"latency_us": self.microseconds.points[0][1]} if self.microseconds else {}),
            "complete": self.complete,
            "curve": [list(point) for point in self.bandwidth.points],
        }

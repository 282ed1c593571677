"""Bandwidth by message size, in bounded memory however long the table is."""

from __future__ import annotations

from typing import Optional

_MOST_SIZES = 256


class Curve:
    """A size that is measured again, as in a soak test or with several data types, gives its mean."""

    def __init__(self) -> None:
        self._totals: dict[int, tuple[float, int]] = {}
        self.peak: Optional[float] = None

    def __bool__(self) -> bool:
        return bool(self._totals)

    def add(self, size: int, value: float) -> None:
        total, count = self._totals.get(size, (0.0, 0))
        self._totals[size] = (total + value, count + 1)
        self.peak = value if self.peak is None else max(self.peak, value)
        if len(self._totals) > _MOST_SIZES:
            for thinned in sorted(self._totals)[1:-1:2]:
                del self._totals[thinned]

    def at(self, size: int) -> Optional[float]:
        total, count = self._totals.get(size, (0.0, 0))
        return round(total / count, 3) if count else None

    @property
    def points(self) -> list[tuple[int, float]]:
        return [(size, round(total / count, 3)) for size, (total, count) in sorted(self._totals.items())]

    @property
    def largest_size(self) -> int:
        return max(self._totals, default=0)

    @property
    def at_largest_size(self) -> Optional[float]:
        return self.at(self.largest_size)

    @property
    def still_rising(self) -> bool:
        points = self.points
        return len(points) > 1 and points[-1][1] > 1.1 * points[-2][1]

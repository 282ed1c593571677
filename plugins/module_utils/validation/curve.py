"""Bandwidth by message size, in bounded memory however long the table is."""

from __future__ import annotations

from typing import NamedTuple, Optional

from .output import format_size

_MOST_SIZES = 256
# A change of algorithm or protocol may cost a healthy curve some of its peak, but not this much.
_SAG, _COLLAPSE = 0.8, 0.6
# In GB/s. Under this, rounding and latency shape the curve.
_LOWEST_PEAK = 1.0
# A curve that recovers has collapsed only if two large sizes in a row keep less than this. One row may be noise.
_TROUGH, _TROUGH_FROM = 1 / 3, 256 * 2**10


class Fall(NamedTuple):
    """From a curve's peak to its largest size, or to a trough before that."""

    size: int
    peak: float
    kept: float
    trough: Optional[int] = None

    @property
    def is_collapse(self) -> bool:
        return self.kept < _COLLAPSE

    def __str__(self) -> str:
        return (
            f"The curve falls after {format_size(self.size)}, from {self.peak:.1f} GB/s "
            f"to {self.kept * self.peak:.1f} at {format_size(self.trough) if self.trough else 'the largest size'}."
        )


class Curve:
    """A size that is measured again, as in a soak test or with several data types, gives its mean."""

    def __init__(self) -> None:
        self._totals: dict[int, tuple[float, int]] = {}
        self.peak: Optional[float] = None
        # Judges ask for these again and again.
        self._points: Optional[list[tuple[int, float]]] = None

    def __bool__(self) -> bool:
        return bool(self._totals)

    def add(self, size: int, value: float) -> None:
        total, count = self._totals.get(size, (0.0, 0))
        self._totals[size] = (total + value, count + 1)
        self._points = None
        if self.peak is None or value > self.peak:
            self.peak = value
        if len(self._totals) > _MOST_SIZES:
            for thinned in sorted(self._totals)[1:-1:2]:
                del self._totals[thinned]

    def at(self, size: int) -> Optional[float]:
        total, count = self._totals.get(size, (0.0, 0))
        return round(total / count, 3) if count else None

    @property
    def points(self) -> list[tuple[int, float]]:
        if self._points is None:
            self._points = [(size, round(total / count, 3)) for size, (total, count) in sorted(self._totals.items())]
        return self._points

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

    @property
    def fall(self) -> Optional[Fall]:
        points = self.points
        size, peak = max(reversed(points), key=lambda point: point[1], default=(0, 0.0))
        if peak < _LOWEST_PEAK:
            return None
        fall = Fall(size, peak, points[-1][1] / peak)
        if fall.is_collapse:
            return fall
        return _trough(points) or (fall if fall.kept < _SAG else None)


def _trough(points: list[tuple[int, float]]) -> Optional[Fall]:
    top, peak = 0, 0.0
    for (size, value), (_, following) in zip(points, points[1:]):
        if value >= peak:
            top, peak = size, value
        elif size >= _TROUGH_FROM and peak >= _LOWEST_PEAK and max(value, following) < _TROUGH * peak:
            return Fall(top, peak, value / peak, size)
    return None

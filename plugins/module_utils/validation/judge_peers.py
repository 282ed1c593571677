"""Like against like: the slow ones among many runs of one benchmark, and the nodes that they share."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..core.findings import Finding
from ..core.values import natural_order
from . import checks
from .search import PEER_SHARE

_MOST_PLACES = 100_000
_MOST_NAMED = 8


class Figure(NamedTuple):
    # All that must be the same for two figures to be compared.
    benchmark: Hashable
    # Empty where the output does not name them.
    hosts: tuple[str, ...]
    # Which run of which file it is.
    origin: str
    gb_per_s: float


@dataclass
class Figures:
    """For each benchmark, the worst figure of each set of hosts. On the same hosts, runs differ by their settings."""

    _worst: dict[Hashable, dict[Hashable, Figure]] = field(default_factory=lambda: defaultdict(dict))
    _count: int = 0

    def add(self, figure: Figure) -> None:
        places, place = self._worst[figure.benchmark], frozenset(figure.hosts) or figure.origin
        if place not in places and self._count < _MOST_PLACES:
            self._count += 1
            places[place] = figure
        elif place in places and figure.gb_per_s < places[place].gb_per_s:
            places[place] = figure

    def judge(self) -> list[Finding]:
        return [finding for places in self._worst.values() for finding in _judge_alike(list(places.values()))]


def _judge_alike(figures: list[Figure]) -> Iterator[Finding]:
    # Two runs that name no hosts are as likely one pair's, before and after a change.
    if len(figures) < (2 if all(figure.hosts for figure in figures) else 3):
        return
    figures.sort(key=lambda figure: figure.gb_per_s)
    # What the fastest quarter reaches. One bad node among four slows half of the pairs, so the median will not do.
    usual = figures[-1 - (len(figures) - 1) // 4].gb_per_s
    slow = [figure for figure in figures if figure.gb_per_s < PEER_SHARE * usual]
    fast = figures[len(slow) :]
    fix = checks.SLOW_NODE.fix
    for host, count, of in _shared_hosts(slow, fast):
        message, actual = "The slow runs share this node.", f"{host} is in {count} slow runs, of its {of}"
        yield checks.OUTLIER("fault", message, actual=actual, fix=fix, host=host)
    for figure in slow:
        yield checks.OUTLIER(
            "fault",
            "A run is much slower than the same benchmark elsewhere.",
            subject=figure.origin,
            expected=f"about {usual:.1f} GB/s, like {len(fast)} other{'s' * (len(fast) > 1)}",
            actual=f"{figure.gb_per_s:.1f} GB/s {_place(figure)}",
        )


def _shared_hosts(slow: list[Figure], fast: list[Figure]) -> Iterator[tuple[str, int, int]]:
    """Hosts that are in several slow runs and in fewer fast ones. A run that one of them explains blames no other."""
    in_slow, in_fast = _appearances(slow), _appearances(fast)
    runs: dict[str, set[str]] = defaultdict(set)
    for figure in slow:
        for host in figure.hosts:
            runs[host].add(figure.origin)
    explained: set[str] = set()
    for host in sorted(in_slow, key=lambda host: (in_fast[host] - in_slow[host], natural_order(host))):
        if in_slow[host] > in_fast[host] and len(runs[host] - explained) > 1:
            explained |= runs[host]
            yield host, in_slow[host], in_slow[host] + in_fast[host]


def _appearances(figures: Iterable[Figure]) -> Counter[str]:
    return Counter(host for figure in figures for host in figure.hosts)


def _place(figure: Figure) -> str:
    hosts = sorted(figure.hosts, key=natural_order)
    if len(hosts) == 2:
        return f"between {hosts[0]} and {hosts[1]}"
    more = f" and {len(hosts) - _MOST_NAMED} more" if len(hosts) > _MOST_NAMED else ""
    return f"on {', '.join(hosts[:_MOST_NAMED])}{more}" if hosts else f"in {figure.origin}"

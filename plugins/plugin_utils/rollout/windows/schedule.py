"""Maintenance windows: when they are open, and when a piece of work next fits. All arithmetic is in UTC."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo
from itertools import pairwise
from typing import NamedTuple

from ....module_utils.core.errors import InputError

# How far ahead to look, nearest first, since a busy cron line is slow to follow for years. The last reaches any
# 29 February.
HORIZONS = (timedelta(days=2), timedelta(days=40), timedelta(days=400), timedelta(days=8 * 366))
# Of one cron line in one search: every five minutes for over a year.
MOST_OPENINGS = 125_000


class Span(NamedTuple):
    """From `start` up to, but not including, `end`."""

    start: datetime
    end: datetime


@dataclass(frozen=True)
class OneOff:
    span: Span
    zone: tzinfo = UTC

    def spans(self, within: Span) -> Iterator[Span]:
        yield self.span


@dataclass(frozen=True)
class Recurring:
    """Opens by the zone's wall clock, as cron does, and stays open for `length` of elapsed time."""

    cron: str
    length: timedelta
    zone: tzinfo

    def spans(self, within: Span) -> Iterator[Span]:
        # One that opened earlier may still be open. The margin covers a clock change just then.
        since = (within.start - self.length - timedelta(hours=3)).astimezone(self.zone)
        for count, span in enumerate(self._from(since)):
            if span.start >= within.end:
                return
            if count > MOST_OPENINGS:
                raise InputError(
                    f"The cron line {self.cron!r} opens too often to follow beyond {span.start:%Y-%m-%d}, and the"
                    " windows until then are not enough. Write fewer and longer windows and freezes."
                )
            yield span

    def _from(self, since: datetime) -> Iterator[Span]:
        from cronsim import CronSim

        openings = CronSim(self.cron, since)
        minutes = sorted(openings.minutes)
        longest_gap = max(after - before for before, after in pairwise([*minutes, minutes[0] + 60]))
        if len(openings.hours) < 24 or self.length < timedelta(minutes=longest_gap):
            yield from (Span(start := opening.astimezone(UTC), start + self.length) for opening in openings)
            return
        # All of a day's openings touch, so the day is one span.
        for noon in CronSim(f"0 12 {self.cron.split(maxsplit=2)[2]}", since - timedelta(days=1)):
            start, end = (
                datetime.combine(noon.date() + timedelta(days), time(), self.zone).astimezone(UTC) for days in (0, 1)
            )
            yield Span(start + timedelta(minutes=minutes[0]), end + timedelta(minutes=minutes[-1] - 60) + self.length)


Window = OneOff | Recurring

ALWAYS = OneOff(Span(datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)))


@dataclass(frozen=True)
class Schedule:
    windows: tuple[Window, ...]
    freezes: tuple[Window, ...] = ()

    @property
    def zone(self) -> tzinfo:
        return self.windows[0].zone if self.windows else UTC

    def open_spans(self, within: Span) -> list[Span]:
        """In order, cut to `within`. Windows that touch are one, and a freeze outranks them."""
        return _overlap(_joined(self.windows, within), _gaps(_joined(self.freezes, within), within))


def open_spans(schedules: Iterable[Schedule], within: Span) -> list[Span]:
    """When all of these schedules are open at once."""
    spans = [within]
    for schedule in schedules:
        spans = _overlap(spans, schedule.open_spans(within))
    return spans


def next_fit(schedules: Sequence[Schedule], now: datetime, need: timedelta) -> Span | None:
    """The first span from now on that is long enough. An end beyond two days from its start may be cut short."""
    for horizon in HORIZONS:
        reach = Span(now, now + horizon + need + HORIZONS[0])
        for span in open_spans(schedules, reach):
            if span.end - span.start >= need and span.start <= now + horizon:
                return span
    return None


def upcoming(schedule: Schedule, now: datetime, count: int) -> list[tuple[datetime, datetime | None]]:
    """The next few openings with their ends, which are None where no end is in sight."""
    found: list[tuple[datetime, datetime | None]] = []
    for horizon in HORIZONS:
        try:
            spans = schedule.open_spans(Span(now, now + horizon))
        except InputError:
            if not found:
                raise
            break
        found = [(start, end if end < now + horizon else None) for start, end in spans[:count]]
        if len(spans) > count or (spans == [Span(now, now + horizon)] and horizon >= HORIZONS[2]):
            break
    return found


def local_time(moment: datetime, zone: tzinfo) -> str:
    local = moment.astimezone(zone)
    return local.strftime("%a %Y-%m-%d %H:%M:%S %Z" if local.second else "%a %Y-%m-%d %H:%M %Z")


def utc_time(seconds: float) -> str:
    """A moment that a scheduler gives in seconds since 1970."""
    return local_time(datetime.fromtimestamp(seconds, UTC), UTC)


def spoken(seconds: float) -> str:
    """A duration as the inventory would give it."""
    minutes, second = divmod(round(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return "".join(f"{count}{unit}" for count, unit in ((hour, "h"), (minute, "m"), (second, "s")) if count) or "0s"


def _joined(windows: Iterable[Window], within: Span) -> list[Span]:
    joined: list[Span] = []
    for span in sorted(span for window in windows for span in window.spans(within)):
        start, end = max(span.start, within.start), min(span.end, within.end)
        if start >= end:
            continue
        if joined and start <= joined[-1].end:
            joined[-1] = Span(joined[-1].start, max(end, joined[-1].end))
        else:
            joined.append(Span(start, end))
    return joined


def _gaps(spans: Sequence[Span], within: Span) -> list[Span]:
    starts, ends = [within.start, *(span.end for span in spans)], [*(span.start for span in spans), within.end]
    return [Span(start, end) for start, end in zip(starts, ends, strict=True) if start < end]


def _overlap(first: Sequence[Span], second: Sequence[Span]) -> list[Span]:
    both, i, j = [], 0, 0
    while i < len(first) and j < len(second):
        start, end = max(first[i].start, second[j].start), min(first[i].end, second[j].end)
        if start < end:
            both.append(Span(start, end))
        if first[i].end < second[j].end:
            i += 1
        else:
            j += 1
    return both

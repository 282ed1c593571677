"""Windows and freezes as an inventory gives them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from ....module_utils.core.values import duration, suggestion
from .schedule import ALWAYS, OneOff, Recurring, Span, Window

EXAMPLE = '{cron: "0 2 * * SAT", duration: 4h, timezone: Europe/Berlin}'
_KEYS = ("cron", "duration", "timezone", "start", "end", "name", "reason")
_LONGEST = timedelta(days=366)


def parse_windows(value: Any) -> tuple[Window, ...]:
    """A list of windows, a single one, or the word `always`."""
    if isinstance(value, str) and value.strip().lower() == "always":
        return (ALWAYS,)
    entries = [value] if isinstance(value, Mapping) else value
    if not isinstance(entries, list):
        raise ValueError(f"{value!r} is neither `always` nor a list of windows such as [{EXAMPLE}].")
    windows, problems = [], []
    for number, entry in enumerate(entries, 1):
        try:
            windows.append(_window(entry))
        except (ValueError, OverflowError) as error:
            problems.append(f"entry {number}: {error}")
    if problems:
        raise ValueError(" ".join(problems))
    return tuple(windows)


def _window(entry: Any) -> Window:
    if not isinstance(entry, Mapping):
        raise ValueError(f"{entry!r} is not a window. Write it as {EXAMPLE}.")
    for key in entry:
        if key not in _KEYS:
            raise ValueError(f"a window has no key {key!r}.{suggestion(str(key), _KEYS)}")
    zone = _zone(entry["timezone"]) if "timezone" in entry else None
    given = {"cron", "duration", "start", "end"} & set(entry)
    if given == {"cron", "duration"}:
        if zone is None:
            raise ValueError("a window needs a time zone. Add, for instance, timezone: Europe/Berlin.")
        return Recurring(_cron(entry["cron"]), _length(entry["duration"]), zone)
    if given not in ({"start", "end"}, {"start", "duration"}):
        raise ValueError("give cron with duration, or start with either end or duration.")
    start = _moment(entry["start"], zone)
    end = _moment(entry["end"], zone) if "end" in entry else start.astimezone(UTC) + _length(entry["duration"])
    span = Span(start.astimezone(UTC), end.astimezone(UTC))
    if span.end <= span.start:
        raise ValueError(f"it ends ({entry['end']}) no later than it starts. Past midnight, give the next day's date.")
    return OneOff(span, zone or start.tzinfo or UTC)


def _zone(name: Any) -> tzinfo:
    if name == "UTC":
        return UTC
    try:
        return ZoneInfo(str(name))
    except (KeyError, ValueError, OSError):
        hint = suggestion(str(name), available_timezones())
        raise ValueError(f"{name!r} is not a time zone such as Europe/Berlin or UTC.{hint}") from None


def _length(value: Any) -> timedelta:
    length = timedelta(seconds=duration(value))
    if not timedelta(0) < length <= _LONGEST:
        raise ValueError(f"a duration of {value} is out of range. Give between 1s and {_LONGEST.days}d.")
    return length


def _cron(value: Any) -> str:
    try:
        from cronsim import CronSim, CronSimError
    except ImportError:
        raise ValueError("cron windows need the Python package cronsim beside Ansible: pip install cronsim.") from None

    form = 'Give minute, hour, day, month and weekday, as in "0 2 * * SAT".'
    if len(str(value).split()) != 5:
        raise ValueError(f"{value!r} is not a cron line. {form}")
    try:
        CronSim(str(value), datetime.now(UTC))
    except CronSimError as error:
        raise ValueError(f"{value!r} is not a cron line ({error}). {form}") from None
    return " ".join(str(value).split())


def _moment(value: Any, zone: tzinfo | None) -> datetime:
    form = 'Write it in quotes, as "2027-03-01 22:00" with a timezone, or as "2027-03-01T22:00:00Z".'
    # A bare date could mean either end of its day, and YAML reads a bare 22:00 as the number 1320.
    if not isinstance(value, str) or not re.match(r"\s*[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}", value):
        raise ValueError(f"{value!r} is not a date with a time of day. {form}")
    try:
        moment = datetime.fromisoformat(value.strip())
    except ValueError as error:
        raise ValueError(f"{value!r} is not a time ({error}). {form}") from None
    if moment.tzinfo is not None:
        return moment
    if zone is None:
        raise ValueError(f"{value!r} has no time zone. {form}")
    early, late = moment.replace(tzinfo=zone, fold=0), moment.replace(tzinfo=zone, fold=1)
    if early.utcoffset() != late.utcoffset():
        raise ValueError(
            f"{value!r} comes twice or never in {zone}, where the clocks change then."
            f' Add the offset that you mean, as in "{early.isoformat()}".'
        )
    return early

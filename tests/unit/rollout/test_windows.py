from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.windows import schedule as schedules
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.windows.schedule import (
    OneOff,
    Schedule,
    Span,
    next_fit,
    spoken,
    upcoming,
)
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.windows.syntax import parse_windows

HOUR = timedelta(hours=1)
# Half-hour clock changes, changes at midnight, the southern summer, odd offsets and the date line.
ZONES = [
    "UTC",
    "Europe/Berlin",
    "America/New_York",
    "Australia/Lord_Howe",
    "America/Santiago",
    "Asia/Kathmandu",
    "Pacific/Chatham",
    "Pacific/Kiritimati",
]
CLOCK_CHANGES = ["2027-03-14", "2027-03-28", "2027-04-03", "2027-09-05", "2027-10-03", "2027-10-31", "2027-11-07"]


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def schedule(*windows, freezes=()):
    return Schedule(parse_windows(list(windows)), parse_windows(list(freezes)))


def daily(hour, duration, zone="Europe/Berlin", minute=0):
    return {"cron": f"{minute} {hour} * * *", "duration": duration, "timezone": zone}


def test_a_window_that_opened_before_midnight_is_still_open_after_it():
    assert next_fit([schedule(daily(22, "4h"))], at("2027-01-10 00:15"), timedelta(minutes=30)) == Span(
        at("2027-01-10 00:15"), at("2027-01-10 01:00")
    )


def test_work_that_does_not_fit_in_what_is_left_waits_for_the_next_window():
    assert next_fit([schedule(daily(22, "4h"))], at("2027-01-10 00:15"), HOUR).start == at("2027-01-10 21:00")


def test_a_window_in_the_skipped_hour_opens_when_the_clocks_have_jumped():
    assert upcoming(schedule(daily(2, "2h", minute=30)), at("2027-03-27 12:00"), 2) == [
        (at("2027-03-28 01:00"), at("2027-03-28 03:00")),
        (at("2027-03-29 00:30"), at("2027-03-29 02:30")),
    ]


def test_a_window_in_the_repeated_hour_opens_once():
    starts = [start for start, _ in upcoming(schedule(daily(2, "20m", minute=30)), at("2027-10-30 12:00"), 2)]
    assert starts == [at("2027-10-31 00:30"), at("2027-11-01 01:30")]


def test_windows_that_touch_are_one_and_a_freeze_cuts_them():
    both = (daily(1, "2h", "UTC"), daily(3, "2h", "UTC"))
    freeze = {"start": "2027-01-10T02:00:00Z", "duration": "30m"}
    assert next_fit([schedule(*both)], at("2027-01-10 00:00"), 4 * HOUR).start == at("2027-01-10 01:00")
    assert next_fit([schedule(*both, freezes=[freeze])], at("2027-01-10 00:00"), 4 * HOUR).start == at(
        "2027-01-11 01:00"
    )


def test_work_on_two_schedules_needs_both_open():
    early, late = schedule(daily(1, "3h", "UTC")), schedule(daily(3, "3h", "UTC"))
    assert next_fit([early, late], at("2027-01-10 00:00"), HOUR) == Span(at("2027-01-10 03:00"), at("2027-01-10 04:00"))
    assert next_fit([early, late], at("2027-01-10 00:00"), 2 * HOUR) is None


def test_a_leap_day_window_is_found_and_a_past_one_is_not():
    leap = schedule({"cron": "0 2 29 2 *", "duration": "1h", "timezone": "UTC"})
    assert next_fit([leap], at("2028-03-01 00:00"), HOUR).start == at("2032-02-29 02:00")
    past = schedule({"start": "2020-01-01T00:00:00Z", "end": "2020-01-02T00:00:00Z"})
    assert next_fit([past], at("2027-01-01 00:00"), HOUR) is None


def test_always_has_no_end():
    assert upcoming(Schedule(parse_windows("Always")), at("2027-01-01 00:00"), 3) == [(at("2027-01-01 00:00"), None)]


@pytest.mark.parametrize(
    ("window", "complaint"),
    [
        ({"cron": "0 2 * * SAT", "duration": "4h"}, "needs a time zone"),
        (daily(2, "4h", "Europe/Berln"), "Did you mean Europe/Berlin"),
        (daily(2, "4h", "../../etc/passwd"), "not a time zone"),
        (daily(25, "4h"), "not a cron line"),
        ({"cron": "0 0 2 * * SAT", "duration": "4h", "timezone": "UTC"}, "not a cron line"),
        (daily(2, 240), "Give it units"),
        (daily(2, "0"), "out of range"),
        ({"cron": "0 2 * * *", "duraton": "4h", "timezone": "UTC"}, "Did you mean duration"),
        ({"start": 1320, "end": 120, "timezone": "UTC"}, "not a date with a time"),
        ({"start": "2027-03-01", "end": "2027-03-02", "timezone": "UTC"}, "not a date with a time"),
        ({"start": "2027-03-01 22:00", "duration": "1h"}, "has no time zone"),
        ({"start": "2027-03-01T22:00Z", "end": "2027-03-01T02:00Z"}, "no later than it starts"),
        ({"start": "2027-10-31 02:30", "duration": "1h", "timezone": "Europe/Berlin"}, "twice or never"),
        ({"start": "2027-03-28 02:30", "duration": "1h", "timezone": "Europe/Berlin"}, "twice or never"),
        ("saturdays", "is not a window"),
    ],
)
def test_a_bad_window_is_refused_with_the_fix(window, complaint):
    with pytest.raises(ValueError, match=complaint):
        parse_windows([window])


@given(
    st.dictionaries(
        st.sampled_from(["cron", "duration", "timezone", "start", "end"]), st.text() | st.integers() | st.none()
    )
)
def test_any_window_is_read_or_refused(window):
    try:
        windows = parse_windows([window])
    except ValueError as error:
        windows = str(error)
    assert len(windows) == 1 or windows.startswith("entry 1: ")


moments = st.builds(
    lambda day, minutes: at(day) + timedelta(minutes=minutes),
    st.sampled_from(CLOCK_CHANGES),
    st.integers(-36 * 60, 36 * 60),
)
dailies = st.tuples(st.integers(0, 23), st.sampled_from([0, 15, 30]), st.integers(10, 20 * 60), st.sampled_from(ZONES))


def open_by_the_wall_clock(hour, minute, minutes, zone, moment):
    """Worked out with no cron library: each day opens when the local clock first reaches the hour."""
    for back in range(3):
        day = (moment.astimezone(ZoneInfo(zone)) - timedelta(days=back)).date()
        wall = datetime(day.year, day.month, day.day, hour, minute)
        start = wall.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC) - 2 * HOUR
        while start.astimezone(ZoneInfo(zone)).replace(tzinfo=None) < wall:
            start += timedelta(minutes=15)
        if start <= moment < start + timedelta(minutes=minutes):
            return True
    return False


@given(dailies, moments)
def test_a_daily_window_is_open_just_when_the_wall_clock_says(window, now):
    hour, minute, minutes, zone = window
    spans = schedule(daily(hour, f"{minutes}m", zone, minute)).open_spans(Span(now, now + 48 * HOUR))
    edges = [edge + timedelta(minutes=step) for span in spans for edge in span for step in (-1, 0)]
    for moment in [*edges, *(now + step * HOUR for step in range(48))]:
        if now <= moment < now + 48 * HOUR:
            assert any(start <= moment < end for start, end in spans) == open_by_the_wall_clock(*window, moment)


@given(dailies, dailies, moments, st.integers(1, 120))
def test_the_next_fit_is_open_throughout_free_of_freezes_and_the_earliest(window, freeze, now, minutes):
    def entry(hour, minute, length, zone):
        return daily(hour, f"{length}m", zone, minute)

    def usable(start):
        points = [start + timedelta(minutes=step) for step in (*range(0, minutes, 5), minutes - 1)]
        return all(
            open_by_the_wall_clock(*window, each) and not open_by_the_wall_clock(*freeze, each) for each in points
        )

    need = timedelta(minutes=minutes)
    spans = schedule(entry(*window), freezes=[entry(*freeze)]).open_spans(Span(now, now + 30 * HOUR))
    fits = [span.start for span in spans if span.end - span.start >= need]
    earlier = [now + step * HOUR for step in range(24) if not fits or now + step * HOUR < fits[0]]
    assert not any(map(usable, earlier))
    if fits:
        assert usable(fits[0])
        assert next_fit([schedule(entry(*window), freezes=[entry(*freeze)])], now, need).start == fits[0]


@pytest.mark.parametrize(("seconds", "text"), [(0, "0s"), (90, "1m30s"), (5400, "1h30m")])
def test_durations_are_spoken_as_they_are_written(seconds, text):
    assert spoken(seconds) == text


def cron(line, duration, zone="UTC"):
    return parse_windows({"cron": line, "duration": duration, "timezone": zone})


def test_an_every_minute_window_inside_an_every_minute_freeze_never_opens():
    now, always = datetime(2027, 1, 1, tzinfo=UTC), cron("* * * * *", "1m")
    assert upcoming(Schedule(always, always), now, 3) == []
    assert next_fit([Schedule(always, cron("* * * 1-6 *", "1m"))], now, HOUR).start == datetime(2027, 7, 1, tzinfo=UTC)


def test_a_search_through_too_many_openings_is_refused(monkeypatch):
    monkeypatch.setattr(schedules, "MOST_OPENINGS", 3000)
    now, often = datetime(2027, 1, 1, tzinfo=UTC), cron("*/2 * * * *", "1m")
    with pytest.raises(InputError, match="opens too often"):
        upcoming(Schedule(often, often), now, 3)
    assert len(upcoming(Schedule(cron("1 0 * * *", "1m"), often), now, 3)) == 2


@pytest.mark.parametrize("zone", ZONES)
def test_openings_that_touch_are_taken_by_the_day_with_the_same_result(zone):
    for change in CLOCK_CHANGES:
        start = datetime.fromisoformat(change).replace(tzinfo=UTC) - 48 * HOUR
        within, line = Span(start, start + 120 * HOUR), "0,30 * * * SAT,SUN"
        openings = islice(CronSim(line, (start - 24 * HOUR).astimezone(ZoneInfo(zone))), 200)
        each = (OneOff(Span(at := opening.astimezone(UTC), at + timedelta(minutes=40))) for opening in openings)
        assert Schedule(cron(line, "40m", zone)).open_spans(within) == Schedule(tuple(each)).open_spans(within)

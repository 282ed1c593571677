"""Tells the first cause in a log from its echoes."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Optional

from ..core.findings import Finding, Status
from . import checks
from .errors import ErrorLog, Sighting
from .kernel import KERNEL
from .known import Effect, KnownError
from .table import UNLISTED

_MOST_NAMED = 8


def judge_errors(
    log: ErrorLog,
    survived_until: float = 0,
    *,
    ended_at: float = math.inf,
    explained: Collection[KnownError] = (),
    hosts: Optional[Mapping[str, str]] = None,
) -> list[Finding]:
    """The likeliest first cause comes first.

    The program is known to have got over what it logged before line `survived_until`. But an error that first
    comes after its results, which end at line `ended_at`, may be that of another run. Another judge reports what is
    `explained`. `hosts` has the names of peers, by their addresses.
    """
    seen = sorted(
        (each for each in log.sightings.values() if each.error not in explained),
        key=lambda each: (each.error.effect, each.first_line),
    )
    statuses = [_status(each, survived_until, ended_at) for each in seen]
    if "fault" not in statuses:
        return [_finding(each, status, (), hosts or {}) for each, status in zip(seen, statuses)]
    first = seen.pop(statuses.index("fault"))
    echoes = [each for each in seen if _follows(each, first)]
    others = [
        _finding(each, _status(each, survived_until, ended_at), (), hosts or {}) for each in seen if each not in echoes
    ]
    return [_finding(first, "fault", echoes, hosts or {}), *others]


def _status(seen: Sighting, survived_until: float, ended_at: float) -> Status:
    effect = seen.error.effect
    if effect in (Effect.BREAKS, Effect.FOLLOWS):
        return "fault"
    if effect == Effect.STOPS and ended_at < seen.first_line < survived_until:
        return "unknown"
    # That a program got to its end says nothing of what the kernel saw.
    if effect == Effect.UNCLEAR and seen.error in (*KERNEL.known, *KERNEL.unlisted):
        return "unknown"
    if effect == Effect.WARNS or seen.last_line < survived_until:
        return "advice"
    return "unknown" if effect == Effect.UNCLEAR else "fault"


def _follows(seen: Sighting, first: Sighting) -> bool:
    """Ranks flush their output when they like, so the order of the lines does not decide this."""
    effect = seen.error.effect
    return effect == Effect.ECHOES or (effect == Effect.FOLLOWS and first.error.effect == Effect.BREAKS)


def _finding(seen: Sighting, status: Status, echoes: Sequence[Sighting], hosts: Mapping[str, str]) -> Finding:
    error, times = seen.error, seen.times
    sentences = [error.meaning]
    if (most := max(times.values())) > 1:
        sentences.append(f"It was logged {most} times.")
    if seen.about:
        names = [f"{hosts[name]} ({name})" if name in hosts else name for name, _ in seen.about.most_common()]
        sentences.append(f"The log names {_some(names)}.")
    sentences += [f"It explains {_where(echo)}: {echo.error.meaning}" for echo in echoes]
    text = " ".join(seen.text.split())
    quote = f"{_where(seen)}: {text[:300]}"
    # The text of a report shortens `actual`, and these have nothing else to say.
    message = " ".join([*sentences, f"It said: {text[:600]}"] if error in UNLISTED and len(quote) > 200 else sentences)
    return checks.ERROR(status, message, actual=quote, fix=error.fix, host=seen.host)


def _where(seen: Sighting) -> str:
    where = _some([host for host in seen.times if host])
    return f"line {seen.first_line}{f' on {where}' if where else ''}"


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more

"""Judges each part of a file, and joins the results."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report

from .attaching import attached
from .kind import Kind, Saved
from .node.checks import WHOLE
from .parts import Part


def _judge_part(part: Part, head: list[str], saved: Saved) -> Report:
    def lines() -> Iterator[str]:
        yield from part.of(head)
        if part.takes_the_rest:
            yield from itertools.islice(saved.lines(), len(head), None)

    # Only the end of the file can be cut off.
    raw = saved.raw if len(head) - 1 in part.numbers else lambda: b"\n"
    report = part.kind.judge(replace(saved, lines=lines, raw=raw))
    return replace(report, findings=[replace(each, host=each.host or part.host) for each in report.findings])


def judge_parts(parts: list[Part], head: list[str], saved: Saved, main: Kind | None) -> Report:
    """`main`, the kind that the start of the file shows, keeps its place in the result. The others are attached."""
    if len(parts) == 1:
        return _judge_part(parts[0], head, saved) if parts[0].label else parts[0].kind.judge(saved)
    reports: dict[Part, Report] = {}
    for part in parts:
        try:
            reports[part] = _judge_part(part, head, saved)
        except InputError as error:
            message = f"A part of the file could not be judged. {' '.join(error.problems)}"
            reports[part] = Report(kind=part.kind.name, findings=[WHOLE("unknown", message, host=part.host)])
    of_main = [part for part in parts if part.kind is main]
    report = reports.pop(of_main[0]) if len(of_main) == 1 else Report(kind="inspect")
    named = {f"{saved.name}, from line {min(part.numbers) + 1}": each for part, each in reports.items()}
    return attached(report, named)

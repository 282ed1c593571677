"""Finds out what kind a saved file is, and hands it to that kind's judge."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Mapping, Sequence
from typing import Any

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import suggestion
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report

from . import kinds
from .attaching import attached
from .kind import Kind, Saved
from .reading import opened


@functools.cache
def known_kinds() -> dict[str, Kind]:
    modules = [
        importlib.import_module(f"{kinds.__name__}.{each.name}") for each in pkgutil.iter_modules(kinds.__path__)
    ]
    found = {kind.name: kind for module in modules for kind in module.KINDS}
    return dict(sorted(found.items()))


def inspect_files(names: Sequence[str], kind_name: str | None, variables: Mapping[str, Any]) -> Report:
    """One file gives its kind's report. Several give one of kind "inspect", with each file's facts under `files`."""
    kind = _named(kind_name) if kind_name else None
    reports: dict[str, Report] = {}
    problems: list[str] = []
    for name in dict.fromkeys(names):
        try:
            reports[name] = inspect_file(name, kind, variables)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*problems)
    return reports[names[0]] if len(reports) == 1 else attached(Report(kind="inspect"), reports)


def inspect_file(name: str, kind: Kind | None, variables: Mapping[str, Any]) -> Report:
    with opened(name) as source:
        kind = kind or _recognised(source.first_lines())
        source.take(kind.size_limit, kind.name)
        return kind.judge(Saved(source.name, source.lines, source.raw, variables))


def _named(name: str) -> Kind:
    known = known_kinds()
    if name not in known:
        raise InputError(f"--kind {name} is not one of {', '.join(known)}.{suggestion(name, known)}")
    return known[name]


def _recognised(first_lines: list[str]) -> Kind:
    scores = {name: kind.recognise(first_lines) for name, kind in known_kinds().items()}
    best = [name for name, score in scores.items() if score and score == max(scores.values())]
    if not best:
        raise InputError(f"The kind of this file was not recognised. Give it with --kind: {', '.join(scores)}.")
    if len(best) > 1:
        raise InputError(f"It could be {' or '.join(best)}. Say which with --kind.")
    return known_kinds()[best[0]]

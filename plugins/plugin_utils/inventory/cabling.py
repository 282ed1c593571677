"""What accept_cabling makes of the baseline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils.core.errors import InputError
from ...module_utils.topology.acceptance import accept, named, with_predecessors
from ...module_utils.topology.baseline import Baseline, format_baseline, judge_changes, parse_baseline
from ...module_utils.topology.planes import as_cabled
from ...module_utils.topology.settings import VARIABLES, parse_settings
from ..plaintext import first_few
from .hostnames import expand, split_list


class Accepted(NamedTuple):
    text: str
    changes: list[str]


def accept_named(dump: str, options: Mapping[str, Any]) -> Accepted:
    """Without topology_accept, the whole fabric."""
    words = parse_settings({name: options[name] for name in VARIABLES}).accept
    now, text = parse_baseline(dump.split("\n")), options["baseline_text"]
    try:
        old = None if text is None else parse_baseline(text.split("\n"))
    except InputError as error:
        if words is not None:
            raise InputError(f"It cannot be read, so only the whole fabric can be accepted. {error}") from None
        old = None
    if words is None:
        return Accepted(dump, _changes(old, now) if old else [])
    if old is None:
        raise InputError("There is none yet, so only the whole fabric can be accepted. Leave out topology_accept.")
    new = accept(old, now, _devices(old, now, words))
    return Accepted(format_baseline(new), _changes(old, new))


def _devices(old: Baseline, now: Baseline, words: Sequence[str]) -> set[int]:
    try:
        names = expand([name for word in words for name in split_list(word)])
    except ValueError as error:
        raise InputError(f"topology_accept: {error}") from None
    found = {name: named(old.topology, name) | named(now.topology, name) for name in names}
    if missing := [name for name in names if not found[name]] if names else ["nothing"]:
        raise InputError(
            f"topology_accept names {missing[0]}, and no host or switch has that name in the fabric or the baseline."
            " Give the name in its description, or its GUID."
        )
    nodes = {**old.topology.nodes, **now.topology.nodes}
    for name, guids in found.items():
        # One that was renamed has its name of now.
        if len(boxes := sorted({nodes[guid].box_name for guid in guids if nodes[guid].is_switch})) > 1:
            raise InputError(f"topology_accept: {name} may mean {first_few(boxes)}. Give the whole name, or the GUID.")
    return with_predecessors(old.topology, now.topology, set().union(*found.values()))


def _changes(old: Baseline, new: Baseline) -> list[str]:
    findings = (defect.finding for defect in judge_changes(as_cabled(old.topology), as_cabled(new.topology)))
    return [f"{each.subject}: {each.message}" if each.subject else each.message for each in findings]

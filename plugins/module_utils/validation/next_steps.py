"""Fixes for benchmarks that Railwright ran itself, where the general fix advises a step that it has already taken."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..core.findings import Finding
from . import checks
from .judge_path import TCP_UNEXPLAINED_FIX, USUAL_TCP_CAUSE
from .judge_transfer import ONE_RAIL_FIX

_LOST_VARIABLES = "Read the run's log, and check that the launcher or container passes the NCCL_* variables to the job."
_AFTER_ANY_TEST = {
    checks.TRANSPORT.fix: _LOST_VARIABLES,
    checks.SHARP.fix: _LOST_VARIABLES,
    TCP_UNEXPLAINED_FIX: USUAL_TCP_CAUSE,
    ONE_RAIL_FIX: "Check validate_link_gbps, and that the launcher or container passes the UCX_* variables to the job.",
}
_SEARCH_RESULT = f"{checks.SLOW_NODE.name} names any slow node that the search found."
_AFTER_SEARCH = {
    checks.BANDWIDTH.fix: f"{_SEARCH_RESULT} To check ACS, PCIe links, cables and unused rails: railwright drift",
    checks.SCALING.fix: f"{_SEARCH_RESULT} To check adaptive routing and the uplinks: railwright drift --deep",
}


def with_next_steps(findings: Iterable[Finding], searched: bool) -> list[Finding]:
    """`searched` says that the slow-node search is part of this validation."""
    fixes = {**_AFTER_ANY_TEST, **(_AFTER_SEARCH if searched else {})}
    return [replace(each, fix=fixes[each.fix]) if each.fix in fixes else each for each in findings]

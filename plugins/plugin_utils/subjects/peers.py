"""GPU nodes that should be alike, and the ones among them that are not."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from ...module_utils.core.findings import Check, Finding
from ...module_utils.core.values import natural_order
from .surveyed import SurveyedHost, facts_about

# By host, for nodes with one GPU model: each subject's facts.
Peers = Mapping[str, Mapping[str, Any]]


def among_peers(
    hosts: Mapping[str, SurveyedHost], compare: Callable[[Peers], Iterator[Finding]], all_alike: Finding
) -> list[Finding]:
    by_model: dict[tuple[str, bool], dict[str, Mapping[str, Any]]] = defaultdict(dict)
    for name, facts in facts_about("gpudirect", hosts).items():
        guest = hosts[name].facts.get("node", {}).get("virtual") == "guest"
        by_model[facts["gpu_model"], guest][name] = hosts[name].facts
    groups = [peers for peers in by_model.values() if len(peers) > 1]
    return [finding for peers in groups for finding in compare(peers)] or [all_alike] * bool(groups)


def unlike(check: Check, what: str, values: Mapping[str, str], effect: str = "") -> Iterator[Finding]:
    usual = usual_among(values.values())
    message = f"The node's {what} differs from that of most nodes with its GPU model.{effect}"
    for host, value in sorted(values.items()):
        if value != usual:
            yield check("fault", message, host=host, subject=what, expected=usual, actual=value)


def usual_among(values: Collection[str]) -> str | None:
    """The most common value. In a tie the newer or larger one wins, so the older or smaller one is reported."""
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], value[:1] != "(", natural_order(value)), default=None)

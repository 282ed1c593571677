"""The order in which subnet managers change, and what stops them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from ..module_utils.opensm.log import MASTER, STANDBY
from ..module_utils.opensm.observe import STOPPED
from ..module_utils.opensm.side_files import COMPUTE_NODES, ROOTS
from .fleet.opensm import judge_cover, judge_strangers

# Module results, by host.
Results = Mapping[str, Mapping[str, Any]]

# A stopped one goes first, so that it can stand by while the others restart. One in doubt counts as a master.
_PLACE = {STOPPED: 0, STANDBY: 1, MASTER: 3}
_GUID_LISTS = {ROOTS: "root_guids", COMPUTE_NODES: "compute_guids"}


def problems_in(results: Results, statuses: Collection[str] = (), blocking: Collection[str] = ()) -> list[str]:
    """Failures, lost hosts, and the findings that have one of `statuses` or block one of `blocking`."""
    hosts_by_problem: dict[str, list[str]] = {}
    for host, result in results.items():
        problems = [
            " ".join(filter(None, (finding["message"], _values(finding), finding.get("fix"))))
            for finding in result.get("findings", ())
            if finding["status"] in statuses or set(finding.get("blocks", ())) & set(blocking)
        ]
        if result.get("unreachable") or result.get("failed"):
            problems.append(("Unreachable. " if result.get("unreachable") else "") + str(result.get("msg", "Failed.")))
        for problem in problems:
            hosts_by_problem.setdefault(problem, []).append(host)
    return [f"{', '.join(hosts)}: {problem}" for problem, hosts in hosts_by_problem.items()]


def plan_turns(readings: Results, managers: Collection[str], undoing: bool = False) -> dict[str, Any]:
    """`readings` come from opensm_info or, when undoing, from opensm_restore in check mode."""
    facts = {host: result["facts"]["opensm"] for host, result in readings.items() if "facts" in result}
    missing = [host for host in dict.fromkeys([*managers, *readings]) if host not in facts]
    fabrics = {host: found for host in facts if (found := readings[host]["facts"].get("opensm_fabric"))}
    guards = [*judge_cover(facts, missing), *(judge_strangers(facts, fabrics, missing) if fabrics else ())]
    answered = {host: result for host, result in readings.items() if not result.get("unreachable")}
    problems = problems_in(answered, blocking=("*", "opensm")) + [
        problem
        for guard in guards
        for problem in problems_in({str(guard.host): {"findings": [vars(guard)]}}, (), ["opensm"])
    ]

    guids = {key: sorted({guid for host in facts for guid in _derived(facts[host], key)}) for key in _GUID_LISTS}
    lacking = {
        host
        for host, each in facts.items()
        if any(set(guids[key]) - set(_derived(each, key)) for key in each.get("derived", ()))
    }
    in_order = sorted(facts, key=lambda host: _PLACE.get(facts[host]["state"], 2))
    turns = [
        {"hosts": [host], "shared_secrets": False} for host in in_order if facts[host]["pending"] or host in lacking
    ]
    together = [
        host for host in in_order if facts[host]["shared_secrets"] and (undoing or facts[host]["state"] != STOPPED)
    ]
    if together and (undoing or len(facts) > 1):
        turns.insert(len(turns) if undoing else 0, {"hosts": together, "shared_secrets": True})
    return {
        "problems": problems,
        "turns": turns,
        "hosts": list(facts),
        "lost": problems_in({host: result for host, result in readings.items() if host not in answered}),
        "guids": guids,
        "needs_proof": any(each["load"] or each.get("unproved") for each in facts.values()) or bool(lacking),
        "expects_master": not missing,
        "reroutes": any(each.get("reroutes") for each in facts.values()),
    }


def _derived(facts: Mapping[str, Any], key: str) -> list[str]:
    return list(facts["candidate"][_GUID_LISTS[key]]) if key in facts.get("derived", ()) else []


def _values(finding: Mapping[str, Any]) -> str:
    stated = [str(finding[name]) for name in ("subject", "actual") if finding.get(name)]
    return f"({'; '.join(text for text in stated if text not in finding['message'])})".removeprefix("()")

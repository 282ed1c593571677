"""What people come for: the engine in use, and whether each feature is on, whatever is declared.

From facts and never from findings, which a waiver can change. None is "not known".
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils.opensm.engines import engine_named
from ...module_utils.opensm.log import MASTER
from ..subjects.sharp import members_in, rails_outside
from ..subjects.surveyed import SurveyedHost, facts_about

Hosts = Mapping[str, SurveyedHost]


def describe_state(hosts: Hosts) -> dict[str, Any]:
    """A feature is on if the fabric offers it and every node of the run uses it."""
    masters = [host.facts for host in hosts.values() if host.facts.get("opensm", {}).get("state") == MASTER]
    master = masters[0] if len(masters) == 1 else {}
    routing: Mapping[str, Any] = master.get("opensm") or next(iter(facts_about("ufm", hosts).values()), {})
    offered = {"adaptive_routing": _adaptive_routing(routing, hosts), "sharp": _sharp(master)}
    sharp = master.get("sharp", {})
    members = members_in(sharp)
    # The fact is about the declared transport, which a pending change has yet to bring.
    needs_ipoib = sharp.get("needs_ipoib", True) or sharp.get("pending", False)
    nodes = {
        name: _on_node(host.facts, members, needs_ipoib) for name, host in hosts.items() if "gpu_nodes" in host.groups
    }
    state: dict[str, Any] = {"engine": routing.get("engine")}
    off_on = {}
    for feature in ("adaptive_routing", "sharp", "gpudirect"):
        on_fabric = offered.get(feature, True if nodes else None)
        state[feature] = _all([on_fabric, *(own[feature] for own in nodes.values())])
        if on_fabric is not False and (off := sorted(name for name, own in nodes.items() if own[feature] is False)):
            off_on[feature] = off
    return {"state": state, "off_on": off_on}


def _all(parts: Iterable[bool | None]) -> bool | None:
    values = set(parts)
    return False if False in values else None if None in values else True


def _adaptive_routing(routing: Mapping[str, Any], hosts: Hosts) -> bool | None:
    """The switches' own answer outranks the master's settings."""
    asked = routing.get("routes_adaptively")
    for switches in facts_about("adaptive_switches", hosts).values():
        if switches["enabled"] is not None:
            return bool(switches["enabled"] >= switches["of"])
        return False if asked is False else None
    return asked


def _sharp(master: Mapping[str, Any]) -> bool | None:
    sharp, engine = master.get("sharp"), master.get("opensm", {}).get("engine")
    if not sharp:
        return None
    if not sharp["in_opensm"] or (engine and not engine_named(engine).sharp):
        return False
    return _all([sharp.get("serves"), True if engine else None])


def _on_node(facts: Mapping[str, Any], sharp_members: set[str] | None, needs_ipoib: bool) -> dict[str, bool | None]:
    node, in_nccl = facts.get("node", {}), facts.get("nccl", {}).get("features", {})
    reaches_sharp_am = node.get("ipoib_up") if needs_ipoib else True
    return {
        "adaptive_routing": in_nccl.get("adaptive_routing"),
        "sharp": _all([in_nccl.get("sharp"), reaches_sharp_am, not rails_outside(sharp_members, node)]),
        "gpudirect": _all([in_nccl.get("gpudirect"), node.get("gpudirect")]),
    }

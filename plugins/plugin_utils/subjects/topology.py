"""The topology role's options, and the rail check for adapters that only the nodes' own GUIDs identify."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...module_utils.core.findings import Finding
from ...module_utils.topology.checks import RAIL
from ...module_utils.topology.judge import untold_rails
from ...module_utils.topology.query_port import OPENSM_VARIABLES
from ...module_utils.topology.rails import Neighbourhood, Plug, Socket, Wiring, judge_rails, missing_cable, missing_leaf
from ...module_utils.topology.settings import VARIABLES, parse_settings
from ..inventory.saved_topology import read_saved
from ..inventory.site import GROUP_VARIABLES, Site
from .requests import Request
from .surveyed import SurveyedHost, facts_about

# Ansible ignores .txt files in an inventory directory.
BASELINE_NAME = "cabling-baseline.txt"


def options(site: Site) -> dict[str, Any]:
    """With the accepted baseline, which is a file on the controller."""
    declared = site.declared(VARIABLES)
    name = parse_settings(declared).baseline or BASELINE_NAME
    path = Path(site.get("inventory_dir") or ".", os.path.expanduser(name)).absolute()
    hosts = [host for group in GROUP_VARIABLES for host in site.group(group)]
    baseline = {"baseline_path": str(path), "baseline_text": read_saved(path)}
    return {**declared, **baseline, "hosts": hosts, "opensm": which_opensm(site)}


def fabric_request(site: Site, deep: bool) -> Request:
    return Request("cabling", {**options(site), "deep": deep, "with_nodes": True})


def which_opensm(site: Site) -> dict[str, Any]:
    """The `opensm` option of the modules that read OpenSM's fabric."""
    return {name: site.get(f"opensm_{name}") for name in OPENSM_VARIABLES}


def judge(hosts: Mapping[str, SurveyedHost]) -> list[Finding]:
    fabrics = [facts for facts in facts_about("topology", hosts).values() if "hca_ports" in facts]
    if not fabrics:
        return []
    leaves = dict(enumerate(fabrics[0]["hca_ports"], start=1))
    sockets = {
        int(guid, 16): Socket(number, int(port))
        for number, leaf in leaves.items()
        for port, guid in leaf["ports"].items()
    }
    untold, lone = (
        {int(leaf["ports"][str(port)], 16) for leaf in leaves.values() for port in leaf[kind]}
        for kind in ("untold", "lone")
    )
    rails = {name: facts.get("rails", []) for name, facts in facts_about("node", hosts).items()}
    wirings = [_wiring(name, own, sockets) for name, own in rails.items()]
    around = Neighbourhood(wirings, {number: leaf["leaf"] for number, leaf in leaves.items()})

    verdict = judge_rails(around)
    # The nodes that the fabric's own survey could judge have their findings already.
    left = untold | lone
    unjudged = [wiring for wiring in wirings if any(plug.guid in left for plug in wiring.plugs.values())]
    names = {wiring.host for wiring in unjudged}
    findings = [defect.finding for defect in verdict.defects if defect.finding.host in names]
    if untold & verdict.told and not findings:
        findings.append(RAIL("ok", "Every adapter that was identified by its GUID is on its rail's leaf."))
    taken = dict.fromkeys(sockets.values(), True)
    for wiring in unjudged:
        is_named = untold.isdisjoint(plug.guid for plug in wiring.plugs.values())
        findings += _down(around, wiring, rails[wiring.host], taken, is_named)
    return findings + untold_rails(len(untold - verdict.told))


def _wiring(host: str, rails: list[dict[str, Any]], sockets: Mapping[int, Socket]) -> Wiring:
    guids = [int(rail.get("port_guid") or "0", 16) for rail in rails]
    plugs = {
        str(place): Plug(guid, rails[place]["device"], sockets[guid])
        for place, guid in enumerate(guids)
        if guid in sockets
    }
    return Wiring(host, len(rails), plugs)


def _down(
    around: Neighbourhood, wiring: Wiring, rails: list[dict[str, Any]], taken: Mapping[Socket, bool], is_named: bool
) -> Iterator[Finding]:
    """The descriptions of a node that `is_named` have shown its missing leaf already."""
    for place, rail in enumerate(rails):
        if str(place) in wiring.plugs or rail.get("state") != "down":
            continue
        if defect := missing_cable(around, wiring, str(place), rail["device"], taken):
            yield defect.finding
        elif not is_named and any(
            other.build == wiring.build and str(place) in other.plugs for other in around.wirings
        ):
            yield missing_leaf(around, wiring, rail["device"]).finding

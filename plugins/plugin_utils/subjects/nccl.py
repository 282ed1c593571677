"""NCCL's options, with what the fabric is meant to do; and the settings that a job's ranks must share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils.core.findings import Finding
from ...module_utils.nccl import checks
from ...module_utils.nccl.settings import VARIABLES, parse_settings
from ..inventory.site import Site
from .opensm import intent_of
from .peers import Peers, among_peers, unlike
from .surveyed import SurveyedHost


def options(site: Site) -> dict[str, Any]:
    values = site.declared(VARIABLES)
    parse_settings(values)
    fabric = intent_of(site)
    return {
        **values,
        "pairs": site.get("gpudirect_pairs"),
        "adaptive_routing": fabric.adaptive_routing,
        "service_levels": list(fabric.service_levels),
        "sharp": fabric.sharp,
    }


def judge(hosts: Mapping[str, SurveyedHost]) -> list[Finding]:
    all_alike = checks.AGREEMENT("ok", "Nodes with the same GPUs agree on the settings that ranks must share.")
    return among_peers(hosts, disagreements, all_alike)


def disagreements(peers: Peers) -> Iterator[Finding]:
    nodes = {name: facts["nccl"] for name, facts in peers.items() if "nccl" in facts}
    settings = {name: {**own["fleet_wide"], **own.get("fleet_wide_overrides", {})} for name, own in nodes.items()}
    for key in sorted({key for values in settings.values() for key in values}):
        values = {name: own.get(key, "(not set)") for name, own in settings.items()}
        yield from unlike(checks.AGREEMENT, key, values, " A job that spans both can hang.")

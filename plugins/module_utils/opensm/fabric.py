"""What is read once for the whole fabric: who manages it, and what the switches do."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..core.assessment import Assessment
from ..core.errors import HostError
from ..core.findings import APPLY_FABRIC, Finding
from ..core.host import Host
from ..core.values import format_guid
from . import checks
from .assess import Examined
from .ibdiagnet import ask_switches, judge_adaptive_routing
from .managers import list_managers
from .observe import Observed
from .settings import Settings


def assess_fabric(host: Host, settings: Settings, examined: Examined, deep: bool) -> Assessment:
    assessment = assess_managers(host, examined.seen)
    if settings.adaptive_routing is not None and examined.seen.build.nvidia:
        assessment.findings.append(_adaptive_routing(host, settings.adaptive_routing, examined, deep))
    return assessment


def assess_managers(host: Host, seen: Observed) -> Assessment:
    """Only lists them. Finding those outside the inventory needs every host's GUIDs, so the controller does that."""
    try:
        managers = list_managers(host, seen.query_port)
    except HostError as error:
        fix = "Check that a master runs, that this host's port is up, and that infiniband-diags is installed."
        return Assessment([checks.STRANGER("unknown", f"The subnet managers could not be listed. {error}", fix=fix)])
    listed: list[dict[str, Any]] = [{**vars(manager), "guid": format_guid(manager.guid)} for manager in managers]
    return Assessment(facts={"opensm_fabric": {"managers": listed}})


def _adaptive_routing(host: Host, wanted: bool, examined: Examined, deep: bool) -> Finding:
    if not deep:
        message = "Adaptive routing was not checked, because querying every switch puts load on the fabric."
        return checks.ADAPTIVE_ROUTING("advice", message, fix="To check it, run: railwright drift --deep")
    try:
        summary = ask_switches(host, examined.seen.query_port)
    except HostError as error:
        fix = "Install NVIDIA's ibdiagnet (ibutils2) on the subnet managers."
        return checks.ADAPTIVE_ROUTING("unknown" if wanted else "advice", str(error), fix=fix)
    finding = judge_adaptive_routing(summary.switches or 0, summary.adaptive_switches, wanted)
    if finding.status != "ok" and examined.assessment.facts["opensm"]["reroutes"]:
        return replace(finding, status="drift", fix=APPLY_FABRIC)
    return finding

"""All that can be said of a fabric from its topology alone, whether live or saved."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Optional

from ..core.findings import Check, Finding
from . import checks
from .advice import advise
from .bandwidth import judge_link_rates, judge_oversubscription
from .baseline import judge_changes
from .defects import Defect
from .layout import Layout
from .model import Topology
from .rails import Neighbourhood, judge_host_cables, judge_rails, wirings_by_description
from .settings import Settings
from .trunks import judge_global_links, judge_stray_cables, judge_uplinks


@dataclass
class Verdict:
    layout: Layout
    accepted: Optional[Topology] = None
    defects: list[Defect] = field(default_factory=list)
    # Adapters on leaves whose rail their descriptions do not tell.
    untold: set[int] = field(default_factory=set)
    # Adapters that are the only one of their host, which then has no rails unless it has lost the others.
    lone: set[int] = field(default_factory=set)

    @property
    def findings(self) -> list[Finding]:
        return [defect.finding for defect in self.defects]

    def add(self, check: Check, defects: Iterable[Defect], all_well: str) -> None:
        """Record a check's defects. It passes if it has none but advice, and has seen the whole fabric."""
        found = list(defects)
        self.defects += found
        if not self.layout.topology.partial and all(defect.finding.status == "advice" for defect in found):
            self.note(check("ok", all_well))

    def note(self, *findings: Finding) -> None:
        self.defects += map(Defect, findings)


def judge_cabling(layout: Layout, settings: Settings, accepted: Optional[Topology] = None) -> Verdict:
    topology = layout.topology
    verdict = Verdict(layout, accepted)
    gaps = [
        Defect(checks.DISCOVERY("unknown", f"This may be only part of the fabric, so nothing absent is judged: {gap}."))
        for gap in topology.gaps
    ]
    verdict.add(checks.DISCOVERY, gaps, "The whole fabric answered.")
    verdict.add(checks.LINK_RATE, judge_link_rates(layout), "Every link runs at the rate of its peers.")
    if accepted:
        verdict.add(checks.BASELINE, judge_changes(accepted, topology), "The cabling is as it was accepted.")
    if topology.partial:
        return verdict

    _judge_switch_cables(verdict, settings)
    wirings = wirings_by_description(layout)
    around = Neighbourhood(wirings, {leaf.guid: leaf.name for leaf in layout.leaves})
    rails = judge_rails(around)
    verdict.lone = {plug.guid for wiring in wirings if len(wiring.plugs) == 1 for plug in wiring.plugs.values()}
    verdict.untold = {hca.guid for hca, _ in layout.compute_ports()} - rails.told - verdict.lone
    if rails.told - verdict.lone:
        verdict.add(checks.RAIL, rails.defects, "Every adapter whose rail can be told is on its rail's leaf.")
        verdict.add(checks.HOST_CABLE, judge_host_cables(layout, around), "No named node lacks a cable.")
    verdict.note(*advise(layout, wirings, settings.nvlink_domain))
    return verdict


def _judge_switch_cables(verdict: Verdict, settings: Settings) -> None:
    layout = verdict.layout
    if layout.shape == "irregular":
        message = "The fabric is neither a fat tree nor Dragonfly+, so its symmetry shows no missing cable."
        verdict.note(checks.UPLINKS("advice", message, fix=f"Accept the cabling as a baseline: {checks.ACCEPT}"))
    if layout.shape not in ("fat-tree", "dragonfly+"):
        return
    verdict.add(checks.UPLINKS, judge_uplinks(layout, settings.uplinks), "No switch is short of uplinks.")
    verdict.add(checks.STRAY_CABLE, judge_stray_cables(layout), "No cable runs within a tier.")
    ratios = list(judge_oversubscription(layout, settings.oversubscription))
    if ratios:
        verdict.defects += ratios
    else:
        verdict.add(checks.OVERSUBSCRIPTION, [], "No leaf is oversubscribed beyond its design.")
    if layout.shape == "dragonfly+":
        verdict.add(checks.GLOBAL_LINKS, judge_global_links(layout), "All groups are joined alike.")


def untold_rails(count: int) -> list[Finding]:
    message = (
        f"The rail of {count} adapter(s) cannot be told, so their place is not judged:"
        " they have no host's name, or no like node beside them."
    )
    fix = "Have each node write its name into its adapters (rdma-ndd), or let `railwright drift` read the nodes too."
    return [checks.RAIL("advice", message, fix=fix)] if count else []

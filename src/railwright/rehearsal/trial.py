"""One run of OpenSM on one twin, and what it shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding, Status
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.log import Run
from ansible_collections.railwright.fabric.plugins.module_utils.topology.balance import jain_index
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import End, Topology
from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import first_few

from .candidate import Candidate
from .checks import ENGINE, REACHABILITY
from .failures import without
from .routes import Routes, count_routes
from .simulator import TIMEOUT, simulating
from .tables import read_tables
from .tools import Tools
from .twin import make_twin


@dataclass(frozen=True)
class Trial:
    topology: Topology
    candidate: Candidate
    failures: Sequence[str] = ()
    # None when the engine cannot be rehearsed here.
    run: Run | None = None
    # None when no engine routed the fabric.
    routes: Routes | None = None

    @property
    def asked(self) -> str:
        return self.candidate.engines[0].name

    @property
    def stand_in(self) -> str | None:
        """The static engine that was rehearsed in place of an adaptive one."""
        base = self.candidate.engines[0].static_base
        return base if base != self.asked else None


def run_trial(
    tools: Tools, topology: Topology, candidate: Candidate, failures: Sequence[str] = (), timeout: float = TIMEOUT
) -> Trial:
    if not candidate.static_engines:
        return Trial(topology, candidate, failures)
    adapters = [End(hca.guid, port) for hca in topology.hcas for port in hca.links]
    left = without(topology, failures) if failures else topology
    twin = make_twin(left)
    with simulating(tools, twin, timeout) as simulator:
        run = simulator.route(candidate.render(twin))
        tables = read_tables(simulator, twin) if run.engine else None
    return Trial(topology, candidate, failures, run, count_routes(left, tables, adapters) if tables else None)


def judge_trial(trial: Trial, *, can_derive_guids: bool = False) -> Iterator[Finding]:
    """`can_derive_guids` says that --derive-guids is still worth trying."""
    subject = f"{trial.asked} without {', '.join(trial.failures)}" if trial.failures else trial.asked
    if trial.run is None:
        message = f"Not rehearsed: only NVIDIA's OpenSM has {trial.asked}, and no upstream engine routes as it does."
        yield ENGINE("unknown", message, subject=subject, fix="Try it in a maintenance window.")
        return
    # NVIDIA's engines accept fabrics that their static bases refuse, so a failure of the base proves nothing.
    failed: Status = "advice" if trial.stand_in else "fault"
    yield _judge_engine(trial, trial.run, failed, subject, can_derive_guids)
    if trial.routes and trial.routes.unreachable:
        worst = [trial.topology.port_name(end) for end, _ in trial.routes.missed.most_common()]
        message = f"Some adapters have no route to others. Least reachable: {first_few(worst)}."
        counted = f"{trial.routes.unreachable:,} of {trial.routes.pairs:,} pairs unreachable"
        # No engine can reach an adapter that a failure has disconnected.
        status = "fault" if trial.failures else failed
        yield REACHABILITY(status, message, subject=subject, actual=counted)
    elif trial.routes:
        yield REACHABILITY("ok", f"All {trial.routes.pairs:,} pairs have a route.", subject=subject)


def _judge_engine(trial: Trial, run: Run, failed: Status, subject: str, can_derive_guids: bool) -> Finding:
    wanted = trial.stand_in or trial.asked
    label = f"{trial.asked} was rehearsed as its static base engine, {wanted}. " if trial.stand_in else ""
    if run.engine == wanted and not (run.reasons or label):
        return ENGINE("ok", f"{wanted} routed the fabric.", subject=subject)
    if run.engine == wanted:
        remark = f" OpenSM logged: {run.reason}" if run.reasons else ""
        fix = "Adaptive routing cannot be simulated. After the rollout, check the switches: railwright drift --deep"
        message = f"{label}{wanted} routed the fabric.{remark}"
        return ENGINE(
            "advice", message, subject=subject, fix=fix if label else "Check OpenSM's message before you roll this out."
        )
    outcome = f"OpenSM fell back to {run.engine}" if run.engine else "No engine routed the fabric"
    untried = [engine.name for engine in trial.candidate.engines[len(trial.candidate.static_engines) :]]
    rest = f" NVIDIA's OpenSM would first try {', '.join(untried)}, which cannot be rehearsed." if untried else ""
    message = f"{label}{outcome}: {run.reason or 'its log gives no reason'}.{rest}"
    fix = ENGINE.fix
    if "updn" not in trial.candidate.static_engines:
        fix += " Or choose updn, which accepts an uneven tree."
    if can_derive_guids:
        fix += " To take both GUID files from the cabling, add --derive-guids."
    return ENGINE(failed, message, subject=subject, expected=wanted, actual=run.engine or "none", fix=fix)


def trial_facts(trial: Trial) -> dict[str, Any]:
    routes = trial.routes
    loads = routes.loads if routes else {}
    worst = max(loads, key=lambda end: (loads[end], -end.guid, -end.port), default=None)
    hops = dict(sorted(routes.hops.items())) if routes else {}
    return {
        "asked": trial.asked,
        "engine": trial.run.engine if trial.run else None,
        "rehearsed_as": "not rehearsed" if trial.run is None else "static base" if trial.stand_in else "itself",
        "failed": ", ".join(trial.failures) or "nothing",
        "reasons": trial.run.reasons if trial.run else [],
        "pairs": routes.pairs if routes else None,
        "unreachable_pairs": routes.unreachable if routes else None,
        "hops": {str(length): count for length, count in hops.items()},
        "max_hops": max(hops, default=None),
        "mean_hops": round(fmean(hops, list(hops.values())), 3) if hops else None,
        "worst_link": _link_name(trial.topology, worst) if worst else None,
        "worst_load": loads[worst] if worst else None,
        "mean_load": round(sum(loads.values()) / len(loads), 1) if loads else None,
        "jain": round(jain_index(list(loads.values())), 4) if loads else None,
    }


def _link_name(topology: Topology, end: End) -> str:
    return f"{topology.port_name(end)} to {topology.port_name(topology.nodes[end.guid].links[end.port].far_end)}"

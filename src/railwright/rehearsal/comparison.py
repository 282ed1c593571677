"""A rehearsal as the command runs it: each engine, on the fabric as it is and after failures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.module_utils.topology.layout import Layout, lay_out
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import Topology
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report

from .candidate import Candidate, ignored_lines
from .checks import CANDIDATE, ENGINE
from .failures import without
from .simulator import TIMEOUT
from .tools import Tools
from .trial import Trial, judge_trial, run_trial, trial_facts

# What the table of several runs compares.
_COLUMNS = ("asked", "failed", "engine", "unreachable_pairs", "mean_hops", "max_hops", "worst_load", "jain")


@dataclass(frozen=True)
class Questions:
    # Values of routing_engine to try in place of the candidate's.
    engines: Sequence[str] = ()
    failures: Sequence[str] = ()
    derive_guids: bool = False
    timeout: float = TIMEOUT


def compare(
    get_tools: Callable[[], Tools],
    topology: Topology,
    candidate: Candidate,
    questions: Questions,
    progress: Callable[[str], None] = lambda _: None,
) -> Report:
    """The report's own facts are those of the first engine, with the failures if there are any."""
    if topology.partial:
        message = f"Not rehearsed: this may be only part of the fabric: {topology.gaps[0]}."
        finding = ENGINE(
            "unknown", message, fix="Save the complete topology on a subnet manager: ibnetdiscover >fabric.txt"
        )
        return Report(kind="rehearsal", facts={"engine": None}, findings=[finding])
    layout = lay_out(topology)
    # Upstream OpenSM knows no planes. They are all cabled alike, so one stands for them all.
    topology = layout.topology
    without(topology, questions.failures)  # A misspelt name is refused before the first long run.
    candidate = candidate.with_derived(layout) if questions.derive_guids else candidate
    findings = list(ignored_lines(candidate))
    scenarios: list[Sequence[str]] = [(), questions.failures] if questions.failures else [()]
    trials: list[Trial] = []
    for asked in [candidate.with_engine(engine) for engine in questions.engines] or [candidate]:
        findings += _missing_files(asked, layout)
        complete = asked.with_derived(layout, asked.missing_files())
        for failures in scenarios:
            if not complete.static_engines:
                trials.append(Trial(topology, complete, failures))
                continue
            progress(f"Routing with {complete.static_engines[0]}{' after the failures' if failures else ''}")
            trials.append(run_trial(get_tools(), topology, complete, failures, questions.timeout))

    rows = [trial_facts(trial) for trial in trials]
    facts = dict(rows[len(scenarios) - 1])
    if len(rows) > 1:
        facts["runs"] = [{column: row[column] for column in _COLUMNS} for row in rows]
    for trial in trials:
        findings += judge_trial(trial, can_derive_guids=not questions.derive_guids)
    return Report(kind="rehearsal", facts=facts, findings=list(dict.fromkeys(findings)))


def _missing_files(candidate: Candidate, layout: Layout) -> Iterator[Finding]:
    for key in candidate.missing_files():
        derived = key in candidate.with_derived(layout, [key]).files
        instead = "with GUIDs derived from the cabling" if derived else "without it"
        also = ", or give --derive-guids" if derived else ""
        yield CANDIDATE(
            "unknown",
            f"A file that opensm.conf names cannot be read here, so the rehearsal ran {instead}.",
            subject=f"{key} {candidate.keys[key]}",
            fix=f"Copy the file from the subnet manager into the folder of this opensm.conf{also}.",
        )

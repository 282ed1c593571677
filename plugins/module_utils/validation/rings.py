"""The slow-node search and a rollout's gate. Both use a ring all_reduce, which is as slow as its slowest link."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import replace

from ..core.assessment import Assessment
from ..core.findings import Finding
from . import checks
from .bench import Bench
from .judge_nccl import judge_run, labelled, without_hosts
from .marks import RING
from .nccl_proof import transport
from .nccl_run import Run
from .search import Group, GroupResult, Search, halves

_RING = {"NCCL_ALGO": "Ring", "NCCL_COLLNET_ENABLE": "0"}
# With its own paths forbidden, one node sends every hop out through an HCA and back in.
_LOOPBACK = {**_RING, "NCCL_P2P_DISABLE": "1", "NCCL_SHM_DISABLE": "1", "NCCL_NVLS_ENABLE": "0"}


def search(bench: Bench, nodes: Sequence[str], result: Assessment) -> None:
    _Rings(bench, result).search(halves(nodes))


def gate(bench: Bench, nodes: Sequence[str], result: Assessment) -> None:
    """Healthy nodes need only one run. A slow group is then searched for its slow nodes."""
    rings = _Rings(bench, result, needs_proof=True)
    if len(nodes) > 1:
        rings.search([tuple(nodes)])
    elif bench.marks.settings.gate_loopback and (bench.marks.settings.gpus_per_node or 0) > 1:
        rings.measure([tuple(nodes)])
    else:
        message = "This stage has only one node, so it was not benchmarked. Stages of two or more nodes will be."
        result.findings.append(
            checks.NODES(
                "advice", message, fix="To test a single node that has several GPUs, set validate_gate_loopback."
            )
        )


def _unproved(finding: Finding) -> Finding:
    """Speed alone rules out TCP, but shows neither GPUDirect RDMA nor that the job got the gate's variables."""
    is_guess = (finding.check, finding.status) == (checks.TRANSPORT.name, "advice")
    return replace(finding, status="unknown") if is_guess else finding


class _Rings:
    def __init__(self, bench: Bench, result: Assessment, *, needs_proof: bool = False) -> None:
        self._bench = bench
        self._needs_proof = needs_proof
        self._result = result
        self._logs: dict[Group, str] = {}
        self._findings: dict[Group, list[Finding]] = {}
        self._size = 0

    def measure(self, groups: list[Group]) -> list[GroupResult]:
        env = _LOOPBACK if len(groups[0]) == 1 else _RING
        smallest = self._bench.marks.settings.max_bytes // 2
        runs = self._bench.nccl("all_reduce", groups, name="ring", smallest=smallest, env=env)
        first_round = not self._logs
        results = [self._judge(group, run, log) for group, (run, log) in zip(groups, runs)]
        if first_round:  # Later rounds would only repeat these about smaller groups.
            self._result.findings += [finding for group in groups for finding in self._findings[group]]
        return results

    def _judge(self, group: Group, run: Run, log: str) -> GroupResult:
        findings = without_hosts(judge_run(run, self._bench.marks.for_run(run, RING)))
        findings = [finding for finding in findings if finding.check != checks.SHARP.name]
        if self._needs_proof and transport(run) is None:
            findings = [_unproved(finding) for finding in findings]
        self._result.facts["simulated"] = self._result.facts.get("simulated", False) or run.simulated
        self._logs[group], self._findings[group] = log, labelled(findings, log, run.simulated)
        if not run.complete:
            return GroupResult(None)
        self._size = run.busbw.largest_size
        return GroupResult(run.busbw.at_largest_size, any(finding.status == "fault" for finding in findings))

    def search(self, groups: list[Group]) -> None:
        search = Search(self.measure)
        try:
            search.run(groups)
        finally:
            self._keep_facts(search)
        self._result.findings += labelled(self._verdicts(search), None, self._result.facts["simulated"])

    def _keep_facts(self, search: Search) -> None:
        trials = [
            {
                "round": trial.round,
                "hosts": self._bench.names(trial.group),
                "size": self._size,
                "busbw": trial.busbw,
                "slow": trial.slow,
                "log": self._logs[trial.group],
            }
            for trial in search.trials
        ]
        slow = self._bench.names(list(search.confirmed))
        self._result.facts["search"] = {"rounds": search.rounds, "slow": slow, "trials": trials}

    def _verdicts(self, search: Search) -> list[Finding]:
        hosts, findings = self._bench.hosts, []
        for node, trial in search.confirmed.items():
            how = "is slow" if trial.busbw else "makes the run fail"
            slow = checks.SLOW_NODE(
                "fault",
                f"This node {how}, even when it is paired with a known good node.",
                subject=f"beside {hosts[trial.group[1]]} ({self._logs[trial.group]})",
                expected=f"about {search.best:.1f} GB/s, like the fastest group",
                actual=f"{trial.busbw:.1f} GB/s" if trial.busbw else None,
                fix=checks.SLOW_NODE.fix.removesuffix("NODE") + shlex.quote(hosts[node]),
                host=hosts[node],
            )
            # What its log shows beyond being slow, such as TCP, is the likeliest cause.
            causes = [each for each in self._findings[trial.group] if each.check != checks.BANDWIDTH.name]
            findings += [slow, *(replace(each, host=hosts[node]) for each in causes if each.status == "fault")]
        for group in search.slow_together:
            message = (
                "These nodes are slow together, but not in smaller groups. The links between them may be the cause."
            )
            fix = "Check the uplinks, their error counters and adaptive routing: railwright drift --deep"
            findings.append(checks.SLOW_NODE("fault", message, subject=self._logs[group], fix=fix))
        message = "This node is slow in every group, but there are too few good nodes to confirm it."
        fix = "If all nodes are slow, check what they share: nccl.conf, ACS, the last change, or the pass mark."
        findings += [checks.SLOW_NODE("fault", message, fix=fix, host=hosts[node]) for node in search.suspects]
        return findings or [checks.SLOW_NODE("ok", "No group of nodes is slow.")]

"""What sharp_am and SHARP's clients print, and what it means."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..core.findings import APPLY_FABRIC, Finding, Status
from ..opensm.engines import SHARP_ENGINE_NAMES
from . import checks


@dataclass(frozen=True)
class Failure:
    mark: str
    meaning: str
    fix: str
    # Jobs hold the trees. That says nothing about whether SHARP is set up well.
    busy: bool = False

    @property
    def may_pass(self) -> bool:
        """A sharp_am that has just started registers itself only once it has read the fabric."""
        return (self.meaning, self.fix) == _NO_MANAGER


_NO_MANAGER = (
    "No sharp_am is registered on this fabric.",
    "Read /var/log/sharp_am.log on the master subnet manager. If sharp_am was never started there, set sharp_state "
    f"to enabled, then run: {APPLY_FABRIC}",
)
FAILURES = (
    Failure(
        "must bind to port with master SM",
        "sharp_am was not on the master subnet manager's host, as after a failover.",
        f"To move sharp_am to the master, set sharp_state to enabled, then run: {APPLY_FABRIC}",
    ),
    Failure(
        "failed to set topology type according to routing engine",
        "sharp_am cannot work with the engine that ran. minhop is often a silent fallback.",
        f"Set opensm_routing_algorithm to {SHARP_ENGINE_NAMES}, and check OpenSM's log for a fallback.",
    ),
    Failure("No Aggregation Manager (sharp_am) detected", *_NO_MANAGER),
    Failure("no AM service record found", *_NO_MANAGER),
    Failure(
        "is not valid (port is used by SM)",
        "The client ran on the subnet manager's own port.",
        "Keep subnet manager hosts out of jobs.",
    ),
    Failure(
        "failed with status: No resource",
        "No aggregation tree was free. A job then carries on without SHARP.",
        "Try again when other SHARP jobs have ended. A Quantum switch streams for one job at a time.",
        busy=True,
    ),
    Failure(
        "Failed to lock SAT tree",
        "The streaming tree could not be locked, so the job carries on without SHARP.",
        "Look for another job or communicator that holds the tree.",
        busy=True,
    ),
    Failure(
        "Cannot initialize CollNet",
        "NCCL gave up on SHARP and used point-to-point transfers.",
        "Read the SHARP errors above that line.",
    ),
)
_ERROR = re.compile(r"\bERROR\b|critical error|Exiting\.")


@dataclass
class Output:
    passed: bool = False
    # LLT for small messages, SAT for streaming.
    tree_types: set[str] = field(default_factory=set)
    # Each known failure, with the first line that shows it.
    failures: dict[Failure, str] = field(default_factory=dict)
    last_error: str = ""


def parse_output(lines: Iterable[str]) -> Output:
    output = Output()
    for line in (line[:600].strip() for line in lines):
        output.passed = output.passed or line.endswith("Test Passed.")
        output.tree_types.update(re.findall(r"tree_type:(LLT|SAT)", line))
        for failure in FAILURES:
            if failure.mark in line:
                output.failures.setdefault(failure, line[-300:])
        if _ERROR.search(line):
            output.last_error = line[-300:]
    return output


def judge_hello(output: Output, streaming: bool) -> Finding:
    for failure, line in output.failures.items():
        status: Status = "unknown" if failure.busy else "fault"
        return checks.PROOF(status, f"sharp_hello failed. {failure.meaning}", actual=line, fix=failure.fix)
    if output.last_error:
        return checks.PROOF("fault", "sharp_hello failed.", actual=output.last_error)
    if not output.passed:
        return checks.PROOF("unknown", "sharp_hello's output ends without a verdict.")
    if streaming and "SAT" not in output.tree_types:
        fix = "Check the switches' and HCAs' generation and firmware, or set sharp_streaming to false."
        message = "sharp_hello passed, but got no streaming tree, which is what NCCL uses."
        return checks.PROOF("fault", message, expected="LLT and SAT", actual="no SAT", fix=fix)
    return checks.PROOF("ok", "sharp_hello passed.", actual=" and ".join(sorted(output.tree_types)) or None)

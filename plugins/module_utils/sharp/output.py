"""What sharp_am and SHARP's clients print, and what it means."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..causes.known import KnownError
from ..causes.sharp import BUSY, FAILURES, SHARP
from ..causes.table import look_up
from ..core.findings import Finding, Status
from . import checks

_ERROR = re.compile(r"\bERROR\b|critical error|Exiting\.")


@dataclass
class Output:
    passed: bool = False
    # LLT for small messages, SAT for streaming.
    tree_types: set[str] = field(default_factory=set)
    # Each known failure, with the first line that shows it. The most specific comes first.
    failures: dict[KnownError, str] = field(default_factory=dict)
    last_error: str = ""


def parse_output(lines: Iterable[str]) -> Output:
    output = Output()
    for line in (line[:600].strip() for line in lines):
        output.passed = output.passed or line.endswith("Test Passed.")
        output.tree_types.update(re.findall(r"tree_type:(LLT|SAT)", line))
        if failure := look_up(line, (SHARP,)):
            output.failures.setdefault(failure, line[-300:])
        if _ERROR.search(line):
            output.last_error = line[-300:]
    output.failures = {failure: output.failures[failure] for failure in FAILURES if failure in output.failures}
    return output


def judge_hello(output: Output, streaming: bool) -> Finding:
    for failure, line in output.failures.items():
        status: Status = "unknown" if failure in BUSY else "fault"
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

"""Judges what a master's log says it did. Drift, the proof after a change, `inspect` and the UFM reader use this."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Optional

from ..core.findings import Finding, Status
from . import checks
from .engines import AUTO_ENGINE
from .log import Run


def judge_engine(run: Run, acceptable: Sequence[str], configured: Optional[str] = None) -> Finding:
    """`acceptable` is in order of preference."""
    wanted, why = acceptable[0], f" It said: {run.reason}" if run.reasons else ""
    if run.unrouted:
        message = f"No engine could route the fabric.{why}"
        return checks.ENGINE("fault", message, expected=wanted, actual="none", configured=configured)
    if run.engine is None:
        return checks.ENGINE(
            "unknown",
            "The log does not say which engine ran.",
            expected=wanted,
            configured=configured,
            fix="Set force_log_flush TRUE and log_flags 0x03, and keep the log from OpenSM's start. "
            "If that part is lost, OpenSM logs the engine again at its next restart.",
        )
    if run.engine == wanted or wanted == AUTO_ENGINE:
        return checks.ENGINE("ok", f"The fabric is routed with {run.engine}.", actual=run.engine)
    is_listed = run.engine in acceptable
    message = f"OpenSM fell back from {wanted} to {run.engine}{', as its list allows' if is_listed else ''}.{why}"
    status: Status = "advice" if is_listed else "fault"
    return checks.ENGINE(status, message, expected=wanted, actual=run.engine, configured=configured)


def judge_sweep(run: Run) -> list[Finding]:
    findings = [
        checks.SYNTAX("fault", f"OpenSM cannot use one of its files: {error}", fix="Correct the file that it names.")
        for error in run.file_errors[:1]
    ]
    if run.sweep_failed:
        findings.append(checks.SWEEP("fault", "The latest sweep ended with errors during initialization."))
    elif run.subnet_up:
        findings.append(checks.SWEEP("ok", "The latest sweep ended in SUBNET UP."))
    elif run.engine:
        findings.append(checks.SWEEP("unknown", "The log ends before SUBNET UP.", fix="Check again after the sweep."))
    return findings

"""Error lines alone: a kernel's log, an MPI job's, or a few lines out of any."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ansible_collections.railwright.fabric.plugins.module_utils.causes import checks
from ansible_collections.railwright.fabric.plugins.module_utils.causes.errors import ErrorLog
from ansible_collections.railwright.fabric.plugins.module_utils.causes.judge import judge_errors
from ansible_collections.railwright.fabric.plugins.module_utils.causes.table import PROGRAMS, look_up
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from railwright.inspection.kind import MEBIBYTE, Kind, Saved

_KERNEL_LINE = re.compile(r"\bmlx5_core [0-9a-f]{4}:|\] Linux version \d")


def errors_among(lines: Iterable[str]) -> list[Finding]:
    log = ErrorLog(PROGRAMS)
    for number, line in enumerate(lines, 1):
        log.read(number, line)
    return judge_errors(log)


def _recognise(lines: list[str]) -> int:
    """The lines of NCCL, SHARP and the others also show their own kinds, which come first."""
    return int(any(_KERNEL_LINE.search(line) or ("UCX " in line and look_up(line, PROGRAMS)) for line in lines))


def _judge(saved: Saved) -> Report:
    findings = errors_among(saved.lines())
    if not findings and not any(map(_KERNEL_LINE.search, saved.lines())):
        raise InputError("It has no error line of NCCL, UCX, perftest, SHARP, OpenSM, a fabric tool or the kernel.")
    if all(finding.status == "advice" for finding in findings):
        message = "No line shows a fault, but a log alone cannot show that all is well."
        findings.append(checks.ERROR("unknown", message, fix="Check the nodes and the fabric: railwright drift"))
    return Report(kind="error-lines", findings=findings)


ERROR_LINES = Kind(
    "error-lines", "dmesg, or any log with error lines of UCX or libibverbs", _recognise, _judge, 8192 * MEBIBYTE
)
KINDS = (ERROR_LINES,)

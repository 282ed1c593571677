"""The one document that drift, inspect, lint, rehearse and validate produce, and its exit code."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import IntEnum
from typing import Any

from ...module_utils.core.findings import Finding

SCHEMA = 1
# The kind of report whose faults are in its input.
LINT = "lint"


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    FOUND = 3
    UNKNOWN = 4
    PAUSED = 5


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(kw_only=True)
class Report:
    schema: int = SCHEMA
    kind: str
    created: str = field(default_factory=timestamp)
    facts: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    @property
    def exit_code(self) -> ExitCode:
        statuses = {finding.status for finding in self.findings}
        if statuses & {"drift", "fault"}:
            return ExitCode.BAD_INPUT if self.kind == LINT else ExitCode.FOUND
        return ExitCode.UNKNOWN if "unknown" in statuses else ExitCode.OK

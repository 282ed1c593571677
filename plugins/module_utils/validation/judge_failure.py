"""Joins the verdict on how a run ended with the causes that its error lines give."""

from __future__ import annotations

from dataclasses import replace

from ..core.findings import Finding

FAILED = "The run failed."


def with_causes(completion: Finding, errors: list[Finding]) -> list[Finding]:
    """A failure takes its first cause as its own message and fix."""
    if completion.message != FAILED or not errors or errors[0].status != "fault":
        return [completion, *errors]
    first, *others = errors
    return [replace(first, check=completion.check, message=f"{FAILED} {first.message}"), *others]

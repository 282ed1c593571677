"""The result of checking one subject on one host."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, Optional

from .findings import Finding
from .steps import Step

# none: running jobs do not notice. jobs: they may. reboot: only a reboot makes this change.
Impact = Literal["none", "jobs", "reboot"]


@dataclass(frozen=True)
class Change:
    """One line of a plan. It is the same at every reading until the host changes, and holds no secret."""

    role: str
    target: str
    before: Optional[str]
    after: Optional[str]
    impact: Impact = "none"
    # Must agree across the ranks of a job, so every node takes it in one stage.
    fleet_wide: bool = False
    # Features that this change turns on, which a finding can block: "sharp", "adaptive_routing".
    enables: tuple[str, ...] = ()
    # For a whole file, of which `before` and `after` are only summaries: its lines as a unified diff.
    diff: Optional[str] = field(default=None, metadata={"omit_default": True})
    # Where `before` is hidden: enough of a digest to notice an edit, and too little to find the value from.
    fingerprint: Optional[str] = field(default=None, compare=False, metadata={"omit_default": True})


@dataclass
class Assessment:
    findings: list[Finding] = field(default_factory=list)
    # What would change, for people; and the steps that make those changes, for the host.
    changes: list[Change] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    # A few small JSON values by subject, which the controller compares across hosts and keeps in reports.
    facts: dict[str, Any] = field(default_factory=dict)

    def extend(self, other: Assessment) -> None:
        self.findings += other.findings
        self.changes += other.changes
        self.steps += other.steps
        self.facts.update(other.facts)

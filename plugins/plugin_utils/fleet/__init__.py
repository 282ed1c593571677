"""Judges that compare hosts: one module here per subject, each with `judge(hosts)`.

They read only the facts that a report keeps, so merged slices get the same verdicts as one run.
"""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...module_utils.core.findings import Finding


@dataclass
class SurveyedHost:
    groups: list[str]
    rack: str | None = None
    # By subject. A subject that could not be read is missing, and already has a finding that says so.
    facts: dict[str, Any] = field(default_factory=dict)


def judge_fleet(hosts: Mapping[str, SurveyedHost]) -> list[Finding]:
    findings: list[Finding] = []
    for subject in pkgutil.iter_modules([str(Path(__file__).parent)]):
        findings += importlib.import_module(f"{__name__}.{subject.name}").judge(hosts)
    racks = {name: host.rack for name, host in hosts.items()}
    return [replace(finding, fleet=True, rack=finding.rack or racks.get(finding.host or "")) for finding in findings]


def facts_about(subject: str, hosts: Mapping[str, SurveyedHost]) -> dict[str, Any]:
    """One subject's facts, by the hosts that have them."""
    return {name: host.facts[subject] for name, host in hosts.items() if subject in host.facts}

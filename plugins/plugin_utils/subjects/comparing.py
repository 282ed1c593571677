"""Runs the judges that compare hosts.

They read only the facts that a report keeps, so merged slices get the same verdicts as one run.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ...module_utils.core.findings import Finding
from .declared import own_part
from .surveyed import SurveyedHost
from .table import SUBJECTS


def judge_fleet(hosts: Mapping[str, SurveyedHost]) -> list[Finding]:
    judges = filter(None, (own_part(subject.name, "judge") for subject in SUBJECTS))
    racks = {name: host.rack for name, host in hosts.items()}
    return [
        replace(finding, fleet=True, rack=finding.rack or racks.get(finding.host or ""))
        for judge in judges
        for finding in judge(hosts)
    ]

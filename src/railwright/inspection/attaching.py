"""The reports of several files in one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report


def attached(report: Report, files: Mapping[str, Report]) -> Report:
    """With other reports' findings, and their facts under `files`. A finding about no host names its file."""
    if not files:
        return report
    entries = list(report.facts.get("files", []))
    findings = list(report.findings)
    for name, file in files.items():
        entries += file.facts.get("files") or [{"name": name, "kind": file.kind, "facts": file.facts}]
        findings += [replace(finding, host=finding.host or name) for finding in file.findings]
    return replace(report, facts={**report.facts, "files": entries}, findings=findings)

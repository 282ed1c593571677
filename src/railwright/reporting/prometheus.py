"""A report as a text file for node_exporter's textfile collector.

No label names a host or a device, so a bad day makes no more series than a good one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import visible
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.entries import WORST_FIRST, hosts_by_rack
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.overview import FEATURES, has_overview
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report

from .document import created_at, surveyed

Sample = tuple[dict[str, str], int]


def render(report: Report) -> str:
    findings = Counter((finding.check, finding.status) for finding in report.findings)
    checks = sorted({check for check, _ in findings})
    # Findings also name switches and cables' far ends, which are no hosts of the inventory.
    known = surveyed(report, "inventory") or None
    racks = {
        rack: Counter(status for host, status in hosts.items() if known is None or host in known)
        for rack, hosts in hosts_by_rack(report.findings).items()
    }
    metrics: dict[tuple[str, str], list[Sample]] = {
        ("last_run_timestamp_seconds", "When the result was made; for merged slices, the oldest."): [
            ({}, int(created_at(report).timestamp()))
        ],
        ("exit_code", "0 all is well, 2 an error that lint found, 3 drift or a fault, 4 something is unknown."): [
            ({}, int(report.exit_code))
        ],
        ("findings", "Findings by check and status."): [
            ({"check": check, "status": status}, findings[check, status]) for check in checks for status in WORST_FIRST
        ],
        ("hosts", "Hosts by rack and by the worst status of their findings."): [
            ({"rack": rack, "status": status}, racks[rack][status]) for rack in racks for status in WORST_FIRST
        ],
        ("waived_findings", "Findings that a waiver has turned into advice."): [
            ({}, len(report.facts.get("waived", [])))
        ],
    }
    if has_overview(report):
        metrics |= _overview(report.facts["state"], report.facts["coverage"])
    return "".join(_metric(name, meaning, samples, report.kind) for (name, meaning), samples in metrics.items())


def _overview(state: dict[str, Any], coverage: dict[str, Any]) -> dict[tuple[str, str], list[Sample]]:
    return {
        ("feature", "1 for the state that a feature is in, and 0 for the other two."): [
            ({"feature": feature, "state": word}, int(state[feature] is value))
            for feature in FEATURES
            for word, value in (("on", True), ("off", False), ("unknown", None))
        ],
        ("hosts_not_read", "Hosts of the inventory that were left out or gave no answer."): [
            ({}, len(coverage["hosts_not_read"]))
        ],
        ("fabric_read", "Whether the fabric was read."): [({}, int(coverage["fabric_read"]))],
    }


def _metric(name: str, meaning: str, samples: Iterable[Sample], kind: str) -> str:
    lines = [f"# HELP railwright_{name} {meaning}", f"# TYPE railwright_{name} gauge"]
    lines += [f"railwright_{name}{{{_labels({'kind': kind, **labels})}}} {value}" for labels, value in samples]
    return "".join(f"{line}\n" for line in lines)


def _labels(labels: dict[str, str]) -> str:
    escaped = {name: visible(value).replace("\\", "\\\\").replace('"', '\\"') for name, value in labels.items()}
    return ",".join(f'{name}="{value}"' for name, value in escaped.items())

"""The lines that a drift report opens with: what is on, and what was read."""

from __future__ import annotations

from ..inventory.hostnames import fold
from ..plaintext import counted, shortened
from .report import Report

FEATURES = {"adaptive_routing": "Adaptive routing", "sharp": "SHARP", "gpudirect": "GPUDirect RDMA"}
_WORDS = {True: "on", False: "off", None: "not known"}


def has_overview(report: Report) -> bool:
    return report.kind == "drift" and "coverage" in report.facts


def state_rows(report: Report) -> list[tuple[str, str]]:
    if not has_overview(report):
        return []
    state, off_on = report.facts["state"], report.facts["off_on"]
    is_part = any("gpu_nodes" in report.facts["inventory"][name]["groups"] for name in _left_out(report))
    rows = [("Routing engine", str(state["engine"] or _WORDS[None]))]
    for feature, title in FEATURES.items():
        where = f" on {_hosts(off_on[feature])}" if feature in off_on else ""
        rows.append((title, _WORDS[state[feature]] + where + ", as far as was read" * bool(state[feature] and is_part)))
    return rows


def coverage_lines(report: Report) -> list[str]:
    if not has_overview(report):
        return []
    coverage, left_out = report.facts["coverage"], _left_out(report)
    read, unread = coverage["hosts_read"], coverage["hosts_not_read"]
    fabric = ", and the fabric" if coverage["fabric_read"] else ". The fabric was not read"
    lines = [f"Read {len(read):,} of {counted(len(read) + len(unread), 'host')}{fabric}."]
    if silent := sorted(set(unread) - set(left_out)):
        lines.append(f"Could not read {_hosts(silent)}.")
    if left_out:
        lines.append(f"Left out {_hosts(left_out)}.")
    if skipped := report.facts["not_checked"]:
        lines.append(f"Not checked{'' if report.facts.get('deep') else ' without --deep'}: {', '.join(skipped)}.")
    return lines


def what_was_not_read(report: Report) -> str:
    """For the last line, which is all that some people and programs read."""
    if not has_overview(report):
        return ""
    coverage = report.facts["coverage"]
    parts = [counted(len(coverage["hosts_not_read"]), "host")] * bool(coverage["hosts_not_read"])
    parts += ["the fabric"] * (not coverage["fabric_read"])
    return f" Not read: {' and '.join(parts)}." if parts else ""


def _left_out(report: Report) -> list[str]:
    return [name for name in report.facts.get("inventory", ()) if name not in report.facts.get("hosts", ())]


def _hosts(names: list[str]) -> str:
    return shortened(fold(names), 200) + (f" ({counted(len(names), 'host')})" if len(names) > 3 else "")

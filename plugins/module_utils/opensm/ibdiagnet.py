"""The summary of NVIDIA's ibdiagnet, which asks the switches themselves."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Optional

from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from ..topology.discovery import LocalPort
from . import checks

TIMEOUT = 1800
# Skipping pm also keeps it away from the port counters.
_ROUTING_DUMP = (
    "--routing",
    "--r_opt=dump_only",
    "--skip",
    "lids,sm,nodes_info,pkey,aguid,links,pm,speed_width_check,temp_sensing,virt",
)
_COUNTS = {
    "switches": re.compile(r"^IB Switches\s*:\s*([0-9]{1,9})$"),
    "aggregation_nodes": re.compile(r"^IB Aggregation Nodes\s*:\s*([0-9]{1,9})$"),
    "adaptive_switches": re.compile(r"Adaptive Routing is enabled on ([0-9]{1,9}) switch"),
}
_STAGE = re.compile(r"^-I- ([A-Za-z][A-Za-z0-9 /&-]{0,40}?) +([0-9]{1,9}) +([0-9]{1,9})\b")
_PASSED = re.compile(r"^-I- (.{1,80}) finished successfully")


@dataclass
class Summary:
    switches: Optional[int] = None
    aggregation_nodes: Optional[int] = None
    adaptive_switches: Optional[int] = None
    # By stage, from the table at the end.
    errors: dict[str, int] = field(default_factory=dict)
    passed: list[str] = field(default_factory=list)


def parse_summary(lines: Iterable[str]) -> Summary:
    summary, in_table = Summary(), False
    for line in (" ".join(line[:300].split()) for line in lines):
        for name, pattern in _COUNTS.items():
            if match := pattern.search(line):
                setattr(summary, name, int(match[1]))
        if line.startswith("-I- Stage Warnings"):
            in_table = True
        elif in_table and (match := _STAGE.match(line)):
            summary.errors[match[1]] = int(match[3])
        elif match := _PASSED.match(line):
            summary.passed.append(match[1])
    return summary


def ask_switches(host: Host, port: Optional[LocalPort]) -> Summary:
    """Its exit status counts warnings of every kind, so only its output is read."""
    where = ["-i", port.device, "-p", str(port.number)] if port else []
    try:
        with tempfile.TemporaryDirectory(prefix="railwright-") as folder:
            done = host.run(["ibdiagnet", *_ROUTING_DUMP, *where, "-o", folder], timeout=TIMEOUT)
    except OSError as error:
        raise HostError(f"Cannot create a directory for ibdiagnet's files: {error.strerror}.") from error
    summary = parse_summary(done.stdout.splitlines())
    if not summary.switches:
        raise HostError(f"ibdiagnet printed no fabric summary; NVIDIA's ibutils2 is needed. It said: {done.last_line}")
    return summary


def judge_adaptive_routing(switches: int, adaptive_switches: Optional[int], wanted: bool = True) -> Finding:
    actual = f"{adaptive_switches or 0} of {switches} switches"
    if not wanted:
        if adaptive_switches:
            message, fix = "Adaptive routing is declared off, but is enabled.", "Check ar_mode on the master."
            return checks.ADAPTIVE_ROUTING("fault", message, expected="no switch", actual=actual, fix=fix)
        return checks.ADAPTIVE_ROUTING("ok", "No switch reports adaptive routing, as declared.")
    if adaptive_switches is None:
        message = "ibdiagnet does not say that any switch has adaptive routing enabled."
        return checks.ADAPTIVE_ROUTING("unknown", message, expected=f"{switches} switches")
    if adaptive_switches >= switches:
        return checks.ADAPTIVE_ROUTING("ok", "Adaptive routing is enabled on every switch.", actual=actual)
    message = "Adaptive routing is not enabled on every switch."
    return checks.ADAPTIVE_ROUTING("fault", message, expected=f"{switches} switches", actual=actual)

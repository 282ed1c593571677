"""The fixes that are commands: which they are, and the hosts to give them."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Sequence

from ...module_utils.core.findings import APPLY, APPLY_FABRIC, Finding
from ...module_utils.nccl.variables import FLEET_WIDE
from .entries import in_order

# Beyond this the command has no --limit. A rollout leaves alone the nodes that are right.
HOSTS_IN_A_COMMAND = 8


def is_fixed_by_apply(finding: Finding) -> bool:
    return finding.status == "drift" and (finding.fix or "").startswith(f"{APPLY} --tags ")


def limited_commands(findings: Sequence[Finding]) -> dict[str, str]:
    """By fix, the same command for just the nodes that need it.

    Subnet managers are only ever changed together, and so are the settings that all nodes must share.
    """
    needing: dict[str, set[str | None]] = defaultdict(set)
    for finding in findings:
        if is_fixed_by_apply(finding) and finding.fix != APPLY_FABRIC:
            needing[str(finding.fix)].add(None if finding.subject in FLEET_WIDE else finding.host)
    return {
        fix: fix.replace(APPLY, f"{APPLY} --limit {shlex.quote(','.join(in_order(hosts)))}", 1)
        for fix, hosts in needing.items()
        if None not in hosts and len(hosts) <= HOSTS_IN_A_COMMAND
    }

"""What SHARP needs of the switches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Optional

from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from ..firmware.chips import BY_DEVICE_ID
from ..topology.discovery import DISCOVERY_TIMEOUT, LocalPort, discover
from ..topology.silent_ports import has_every_switch
from . import checks
from .release import HOW_TO_UPGRADE, why_too_old

# The first switch that aggregates at all, though only small messages.
_SMALL_MESSAGES_ONLY = "switchib2"


def assess_switches(
    host: Host,
    port: Optional[LocalPort],
    streaming: bool,
    release: Optional[str] = None,
    timeout: float = DISCOVERY_TIMEOUT,
) -> list[Finding]:
    try:
        topology = discover(host, port, timeout)
    except HostError as error:
        fix = "Find out why the fabric cannot be read from this host: sudo ibnetdiscover"
        return [checks.SWITCHES("unknown", str(error), fix=fix, blocks=("sharp",))]
    findings = judge_switches((switch.device_id for switch in topology.switches), streaming, release)
    if not has_every_switch(topology):
        unread = checks.SWITCHES("unknown", "Only part of the fabric answered.", fix="Run ibnetdiscover to see why.")
        return [*(finding for finding in findings if finding.status != "ok"), unread]
    return findings


def judge_switches(
    device_ids: Iterable[Optional[int]], streaming: bool, release: Optional[str] = None
) -> list[Finding]:
    findings = []
    for device_id, count in Counter(device_id or 0 for device_id in device_ids).items():
        chip = BY_DEVICE_ID.get(device_id)
        if chip is None:
            message = f"Railwright does not know the switch chip 0x{device_id:04x}. sharp_hello will test it."
            fix = "Ask the switch's vendor whether it supports SHARP."
            findings.append(checks.SWITCHES("advice", message, actual=f"{count} of them", fix=fix))
        elif not chip.streaming and (streaming or chip.name != _SMALL_MESSAGES_ONLY):
            lacks = "streaming aggregation" if chip.name == _SMALL_MESSAGES_ONLY else "SHARP"
            message = f"{chip.title} switches cannot do {lacks}."
            findings.append(checks.SWITCHES("fault", message, actual=f"{count} of them", blocks=("sharp",)))
        elif reason := why_too_old(release, chip):
            findings.append(checks.SWITCHES("fault", reason, subject="release", fix=HOW_TO_UPGRADE, blocks=("sharp",)))
    return findings or [checks.SWITCHES("ok", "Every switch supports SHARP.")]

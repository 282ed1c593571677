"""The node judges itself by its saved settings, with the judges that drift uses."""

from __future__ import annotations

import fnmatch
import time
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Optional

from ..core.backup import changing
from ..core.errors import HostError
from ..core.findings import Finding, apply_command
from ..core.host import Host
from ..node import checks as node_checks
from ..node import image, saved, saved_nccl
from ..node.hardware import Hardware
from ..node.root import why_from_image
from ..node.subjects import SUBJECTS
from ..node.survey import survey_with
from . import hardware as standard
from .assess import SETTINGS
from .links import judge_links, read_counters
from .memory import Memory
from .settings import HealthSettings, read_settings


class Verdict(NamedTuple):
    findings: list[Finding]
    facts: dict[str, Any]
    # For how many seconds every check has passed. Negative while this one does not.
    well_for: float


def own_options(host: Host) -> dict[str, Any]:
    if (options := saved.load(host, SETTINGS) or _in_image(host, "health")) is None:
        raise HostError(f"{SETTINGS} is missing.")
    return options


def counting(findings: Iterable[Finding], settings: HealthSettings, *statuses: str) -> list[Finding]:
    """Those of these statuses that bear on whether the node may run jobs. Faults come first."""
    found = [
        finding
        for finding in findings
        if finding.status in statuses and not any(fnmatch.fnmatch(finding.check, each) for each in settings.ignore)
    ]
    return sorted(found, key=lambda finding: finding.status != "fault")


def check_node(host: Host) -> Verdict:
    # With the lock, no role is halfway between a setting and its saved copy.
    with changing(host):
        own = own_options(host)
        settings, memory = read_settings(own), Memory.load(host)
        # A check that never ends is no pass.
        well_since, memory.well_since = memory.well_since, None
        memory.save(host)

        options, findings = _saved_options(host, own, settings)

        def judge_hardware(hardware: Hardware) -> list[Finding]:
            counters = read_counters(host, hardware)
            links = judge_links(counters, memory, time.monotonic(), settings, is_guest=hardware.guest)
            return _judge_standard(host, hardware, options) + links

        result = survey_with(host, options, judge_hardware)
        findings += result.findings
        memory.checked_at = now = time.monotonic()
        if not counting(findings, settings, "drift", "fault", "unknown"):
            memory.well_since = now if well_since is None else well_since
        memory.save(host)
    return Verdict(findings, result.facts, -1 if memory.well_since is None else now - memory.well_since)


def _saved_options(
    host: Host, own: Mapping[str, Any], settings: HealthSettings
) -> tuple[dict[str, dict[str, Any]], list[Finding]]:
    """By subject. One whose settings are lost is left out, and unknown."""
    options, findings = {"firmware": dict(own.get("firmware") or {})}, []
    from_image = bool(why_from_image(host, settings.from_image))
    for role in (name for name, subject in SUBJECTS.items() if subject.changes and name != "health"):
        try:
            if (values := saved.load(host, saved.path_of(role))) is None:
                missing = f"{saved.path_of(role)} is missing."
                if (values := _in_image(host, role)) is None:
                    raise HostError(missing)
                findings.append(node_checks.SAVED("unknown", missing, subject=role, fix=apply_command(role)))
            if role == "nccl":
                values, shared = saved_nccl.for_own_check(host, values)
                findings += shared
            options[role] = {**values, "from_image": from_image}
        except HostError as error:
            findings.append(node_checks.SAVED("unknown", str(error), subject=role, fix=apply_command(role)))
    return options, findings


def _in_image(host: Host, role: str) -> Optional[dict[str, Any]]:
    """A role that failed at boot has saved nothing, and that is just when the node is likely to be wrong."""
    return (saved.load_if_whole(host, image.SETTINGS) or {}).get(role)


def _judge_standard(host: Host, hardware: Hardware, options: Mapping[str, Any]) -> list[Finding]:
    if (wanted := saved.load_if_whole(host, standard.PATH)) is None:
        message = f"{standard.PATH} is missing or damaged."
        return [node_checks.SAVED("unknown", message, subject="health", fix=apply_command("health"))]
    return standard.judge_hardware(hardware, wanted, has_declared_rate="rate" in options.get("gpudirect", {}))

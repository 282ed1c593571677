"""Takes a saved opensm.conf through drift's plan and judges, with nothing else known about its host."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Optional

from ..core.assessment import Assessment
from ..core.findings import Finding, with_blockers_named
from ..sharp.judge import judge_routing_for_sharp
from . import checks, conf, judge
from .build import Build
from .by_table import taken_value, why_refused
from .installation import Installation
from .judge_file import unreadable
from .log import Run
from .observe import Observed
from .plan import Reconfiguration, make_plan
from .record import Record
from .settings import Settings
from .side_files import SideFiles, listed_guid_files
from .wanted import beyond_build

_USUAL_PATH = "/etc/opensm/opensm.conf"
_ONLY_NVIDIA = ("ar_mode", "ar_sl_mask", "ar_transport_mask", "shield_mode", "sharp_enabled", "mlnx_congestion_control")
_ONLY_UPSTREAM = "congestion_control"
# Railwright sets it for its proof unless it is the build's default, which a saved file does not show.
_FLUSH = "force_log_flush"


def assess_saved(text: str, settings: Settings) -> Assessment:
    installation = Installation(None, None, None, settings.config_file or _USUAL_PATH, {})
    build = Build("", _is_nvidia(conf.parse(text), settings), {})
    seen = Observed(installation, build, Record(), text, {}, [], None, {}, Run())
    capability = judge.judge_capability(settings, seen)
    plan = make_plan(settings, seen, SideFiles() if capability.blocks else listed_guid_files(settings, seen))
    not_compared = settings.declared_files
    if _FLUSH in plan.edited_names and _FLUSH not in {*seen.written, *plan.declared}:
        plan.edited_keys = [difference for difference in plan.edited_keys if difference.name != _FLUSH]
        not_compared.append(f"the default of {_FLUSH}")

    findings = judge.judge_files(settings, seen, plan, [])
    if capability.blocks:
        findings.append(capability)
    elif plan.declared or plan.edited_keys or settings.declares_routing:
        findings += _against_variables(settings, seen, plan)
    if build.nvidia:
        findings += judge_routing_for_sharp(settings.sharp, seen.keys if capability.blocks else plan.keys, None)
    if not_compared:
        message = f"Not compared, since opensm.conf alone does not show it: {', '.join(not_compared)}."
        findings.append(checks.CONFIG("advice", message, fix="Compare it on the subnet managers: railwright drift"))
    findings = with_blockers_named(findings, "opensm")
    return Assessment(findings, facts={"effective": {} if unreadable(text) else _effective(text)})


def _effective(text: str) -> dict[str, Optional[str]]:
    taken = ((entry.key, taken_value(entry.key, entry.value)) for entry in conf.entries(text))
    return {conf.without_numbers(key): conf.shown(key, value) for key, value in taken if value is not None}


def _is_nvidia(written: Mapping[str, str], settings: Settings) -> bool:
    """If either build could have written the file, assume the build that supports what is declared."""
    if any(key in written for key in _ONLY_NVIDIA):
        return True
    return _ONLY_UPSTREAM not in written and not any(beyond_build(settings, nvidia=True))


def _against_variables(settings: Settings, seen: Observed, plan: Reconfiguration) -> Iterator[Finding]:
    yield from judge.judge_config(seen, plan)
    refused = (why_refused(edit.name, edit.after) for edit in plan.edited_keys if edit.after is not None)
    yield from judge.obstacles(seen, plan, list(filter(None, refused)))
    if settings.adaptive_routing and "routing_engine" not in conf.parse(plan.text):
        message = "The file names no engine. The default is ar_updn from NVIDIA's OpenSM 5.10, and minhop in others."
        yield checks.ENGINE("unknown", message, subject="routing_engine", fix="Inspect OpenSM's log too.")

"""Observes one subnet manager, plans its changes and judges it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Optional

from ..core.assessment import Assessment
from ..core.files import digest
from ..core.findings import Finding, with_blockers_named
from ..core.host import Host
from ..core.values import format_guid
from . import conf, judge, link_resets
from .at_boot import judge_boot
from .build import complaints_about
from .engines import routes_adaptively
from .keys import PER_HOST
from .log import STANDBY
from .observe import FILE_KEYS, Observed, observe
from .partitions import pkeys_in
from .plan import RESTART, ROUTING, Reconfiguration, describe_changes, make_plan
from .protection import judge_protection
from .settings import Settings
from .side_files import COMPUTE_NODES, ROOTS, SideFiles, guids_in, wanted_files

# Enough to tell that two hosts' secrets differ, and too little to find one from.
_SECRET_DIGITS = 3
_SECRETS = "secret keys"


@dataclass(frozen=True)
class Examined:
    seen: Observed
    plan: Reconfiguration
    assessment: Assessment

    def file_after(self, key: str) -> Optional[str]:
        """The file that a key names, as it would be after the change."""
        return self.plan.files.after.get(key) or self.seen.files.get(self.plan.keys.get(key, ""))

    @property
    def pkeys(self) -> set[int]:
        return pkeys_in(self.file_after("partition_config_file") or "")


def examine(
    host: Host, settings: Settings, deep: bool = False, elsewhere: Optional[Mapping[str, Sequence[int]]] = None
) -> Examined:
    seen = observe(host, settings)
    ufm, program = seen.installation.ufm, seen.installation.program
    capability = judge.judge_capability(settings, seen)
    may_edit = not ufm and not capability.blocks
    files = wanted_files(host, settings, seen, deep, elsewhere or {}) if may_edit else SideFiles()
    plan = make_plan(settings, seen, files)
    old = complaints_about(host, program, seen.text or "") if program else []
    new = complaints_about(host, program, plan.text) if program and may_edit and plan.edited_keys else old

    findings = [capability, *files.findings, *judge.judge_daemon(settings, seen, plan)]
    findings += judge.judge_files(settings, seen, plan, [complaint for complaint in old if complaint in new])
    if ufm:
        findings += judge.judge_ufm(settings, seen, plan)
    elif may_edit:
        at_boot = judge_boot(host, settings, seen.installation)
        plan.unit_to_enable = at_boot.to_enable
        findings += [*judge.judge_config(seen, plan), judge.judge_secret_file(seen, plan), at_boot.finding]
        findings += judge.obstacles(seen, plan, [complaint for complaint in new if complaint not in old])
        findings += [*judge.unclear_booleans(settings, seen), *_judge_link_resets(settings, seen, plan)]
    findings += judge_protection(host, seen, plan.keys)
    findings = with_blockers_named(findings, "opensm")
    examined = Examined(seen, plan, Assessment(findings, describe_changes(plan, seen) if may_edit else []))
    examined.assessment.facts["opensm"] = _facts(settings, examined)
    return examined


def _judge_link_resets(settings: Settings, seen: Observed, plan: Reconfiguration) -> list[Finding]:
    """A load also takes in what someone else has saved. An edit alone is read at the next heavy sweep."""
    is_loaded = plan.load or plan.edited_keys
    keys = link_resets.resets_between(seen.running_keys, plan.keys) if is_loaded else []
    if keys:
        return [link_resets.judge_change(keys, settings.allow_link_reset)]
    # Nothing shows what this daemon has loaded, so any value that the site has chosen may be new to it.
    is_unseen = plan.load == RESTART and seen.loaded_keys is None and seen.state != STANDBY
    keys = link_resets.resets_between(seen.effective({}), plan.keys) if is_unseen else []
    return [link_resets.judge_unseen(keys, settings.allow_link_reset)] if keys else []


def _facts(settings: Settings, examined: Examined) -> dict[str, Any]:
    seen, plan, changes = examined.seen, examined.plan, examined.assessment.changes
    running, build = seen.running_keys, "nvidia" if seen.build.nvidia else "upstream"
    edited = [_SECRETS if conf.is_secret(edit.name) else edit.name for edit in plan.edited_keys]
    return {
        "state": seen.state,
        "build": build,
        "version": seen.build.version,
        "ufm": seen.installation.ufm,
        "engine": seen.run.engine,
        "adaptive_routing": settings.adaptive_routing,
        "routes_adaptively": routes_adaptively(seen.run.engine, None if seen.loaded_keys is None else running),
        "priority": conf.number(running.get("sm_priority")) or 0,
        "master_priority": conf.number(running.get("master_sm_priority")) or 0,
        "port_guids": [format_guid(port.guid) for port in seen.own_ports],
        "managers": list(settings.managers),
        "known_managers": [format_guid(guid) for guid in settings.known_managers],
        "allow_missing_managers": settings.allow_missing_managers,
        "allow_silent_managers": settings.allow_silent_managers,
        "allow_link_reset": settings.allow_link_reset,
        "configured": {"build": build, **_comparable(seen)},
        "to_be_changed": edited + plan.edited_files,
        "pending": bool(changes) and not plan.is_empty,
        "load": plan.load if changes else None,
        "shared_secrets": bool(changes) and plan.changes_shared_secrets,
        "unproved": bool(seen.record.unproved),
        "reroutes": any(ROUTING in change.enables for change in changes),
        "derived": plan.files.derived,
        "candidate": {
            "keys": conf.without_secrets(plan.keys),
            "root_guids": [format_guid(guid) for guid in guids_in(examined.file_after(ROOTS))],
            "compute_guids": [format_guid(guid) for guid in guids_in(examined.file_after(COMPUTE_NODES))],
        },
    }


def _comparable(seen: Observed) -> dict[str, Optional[str]]:
    """What should be the same on all subnet managers. A file counts by its content, wherever it is."""
    keys = seen.keys
    shared: dict[str, Optional[str]] = {
        key: value for key, value in conf.without_secrets(keys).items() if key not in PER_HOST
    }
    for key in FILE_KEYS:
        text = seen.files.get(keys.get(key, ""))
        lines = [line.partition("#")[0].strip() for line in (text or "").splitlines()]
        content = sorted(lines) if key in (ROOTS, COMPUTE_NODES) else lines
        shared[key] = "no file" if text is None else f"content {digest(' '.join(filter(None, content)))}"
    secrets = [f"{key} {conf.number(value)}" for key, value in sorted(keys.items()) if conf.is_secret(key)]
    shared[_SECRETS] = f"fingerprint {str(digest(' '.join(secrets)))[:_SECRET_DIGITS]}"
    return shared

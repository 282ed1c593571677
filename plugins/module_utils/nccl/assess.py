"""NCCL's environment files on one host."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace

from ..core.assessment import Assessment, Change
from ..core.findings import Check, Finding, with_blockers_named
from ..core.host import Host
from ..core.steps import WriteFile
from ..gpudirect.peer_memory import needs_dma_buf
from ..node.hardware import Hardware
from . import checks
from .changes import key_change
from .derive import derive
from .document import Document, Model
from .enroot import judge_enroot, mount_model
from .formats import CONF, ENROOT, MOUNT, OPTIONAL
from .jobs import assess_jobs, plugin_of_jobs
from .lint import Context, lint
from .settings import NcclSettings
from .syntax import judge_syntax
from .variables import FLEET_WIDE

_FILES_OK = {
    checks.CONFIGURED: "NCCL's files have the derived and declared values.",
    checks.UNMANAGED: "NCCL's files have no unmanaged key.",
}
_TEXT_OK = {
    checks.SYNTAX: "NCCL reads every line as it is meant.",
    checks.VARIABLE: "NCCL knows every name.",
    checks.VALUE: "No value is known to do harm.",
}


def assess(host: Host, settings: NcclSettings, hardware: Hardware) -> Assessment:
    if hardware.gpus_passed_through or not hardware.tree.gpus:
        message = "NCCL's files are left alone: the node has no GPU of its own to run jobs on."
        return Assessment([checks.CONFIGURED("advice", message, fix="Remove the host from the GPU nodes' group.")])
    conf = Document(host.read_text(CONF.default_path), CONF)
    plugin = plugin_of_jobs(host, settings) if settings.sharp_plugin is None else None
    model, findings = derive(settings, hardware, plugin, conf)

    result = Assessment(findings)
    held = FLEET_WIDE if settings.hold_fleet_wide else ()
    kinds = {**{kind.default_path: kind for kind in OPTIONAL.values()}, **settings.files}
    files = {path: conf if kind is CONF else Document(host.read_text(path), kind) for path, kind in kinds.items()}
    replaced = {path: now for path, now in files.items() if _gives_way_to_mount(settings, path, now)}
    for path, now in files.items():
        if path in replaced:
            continue
        if path in settings.files:
            wanted = now.rewritten(model, settings.exclusive, held)
            result.findings += judge_site_keys(path, wanted)
        else:
            wanted = now.rewritten(Model(), held=held)  # No longer asked for.
        result.extend(plan_file(path, now, wanted))
        if now is conf:
            # As the file would be after the change, so that a plan already shows what a declared value would do.
            context = _context(host, settings, hardware, wanted)
            jobs = assess_jobs(host, settings, files, wanted, plugin if settings.sharp is not False else None, context)
            result.findings += not_yet_applied(judge_text(wanted.text or "", context), now, wanted) + jobs.findings
            shared = {name: value for name, value in conf.values.items() if name in FLEET_WIDE}
            result.facts["nccl"] = {"fleet_wide": shared, **jobs.facts}
    result.extend(_plan_mount(host, settings, replaced))
    result.findings += judge_enroot(host, settings)
    result.findings = with_blockers_named(result.findings + _ok_findings(result.findings, _FILES_OK), "nccl")
    return result


def _gives_way_to_mount(settings: NcclSettings, path: str, now: Document) -> bool:
    return now.kind is ENROOT and path not in settings.files and settings.mount_path is not None


def _plan_mount(host: Host, settings: NcclSettings, replaced: Mapping[str, Document]) -> Assessment:
    """The environment file that it replaces goes in the same stage, so that containers always have one of the two."""
    plan = Assessment()
    if settings.hold_fleet_wide:
        return plan
    for path in dict.fromkeys([settings.mount_path or MOUNT.default_path, MOUNT.default_path]):
        now = Document(host.read_text(path), MOUNT)
        plan.extend(plan_file(path, now, now.rewritten(mount_model() if path == settings.mount_path else Model())))
    for path, now in replaced.items():
        plan.extend(plan_file(path, now, now.rewritten(Model())))
    plan.changes = [replace(change, fleet_wide=True) for change in plan.changes]
    return plan


def judge_text(text: str, context: Context) -> list[Finding]:
    findings = judge_syntax(text) + lint(CONF.values(text), context)
    return findings + _ok_findings(findings, _TEXT_OK)


def not_yet_applied(findings: list[Finding], now: Document, wanted: Document) -> list[Finding]:
    """A finding about a value that the file does not have yet must not show it as the actual one."""
    pending = {name for name, value in wanted.values.items() if now.values.get(name) != value}
    return [
        replace(each, message=f"{each.message} The value {each.actual} is not applied yet.", actual=None)
        if each.subject in pending and each.actual is not None
        else each
        for each in findings
    ]


def _ok_findings(findings: list[Finding], messages: dict[Check, str]) -> list[Finding]:
    """An `ok` for each check that has found nothing."""
    reported = {finding.check for finding in findings}
    return [check("ok", message) for check, message in messages.items() if check.name not in reported]


def _context(host: Host, settings: NcclSettings, hardware: Hardware, wanted: Document) -> Context:
    return Context(
        devices=[adapter.name for adapter in hardware.adapters],
        rails=[rail.adapter.name for rail in hardware.infiniband_rails],
        adaptive_levels=settings.service_levels if settings.adaptive_routing else (),
        derived=set(wanted.managed) - set(settings.declared),
        needs_dma_buf=needs_dma_buf(host),
        file_exists=lambda path: os.path.exists(host.path(path)),
    )


def judge_site_keys(path: str, wanted: Document) -> list[Finding]:
    message = f"{path} has a key that the inventory does not declare. It is kept."
    return [checks.UNMANAGED("advice", message, subject=name) for name in wanted.unmanaged if name.isidentifier()]


def plan_file(path: str, now: Document, wanted: Document) -> Assessment:
    if now.text == wanted.text:
        return Assessment()
    plan = Assessment(steps=[WriteFile(path, wanted.text, syntax=now.kind.name)])
    for name in sorted({*now.values, *wanted.values}):
        before, after = now.values.get(name), wanted.values.get(name)
        if before == after:
            continue
        change = key_change(path, name, before, after, is_the_sites=name not in now.managed)
        plan.changes.append(change)
        problem = "lacks" if before is None else "should not have" if after is None else "has the wrong value for"
        message = f"{path} {problem} {name}."
        plan.findings.append(
            checks.CONFIGURED("drift", message, subject=name, expected=change.after, actual=change.before)
        )
    if not plan.changes:
        plan.changes.append(Change("nccl", path, "the right values", "the same, each once and under its reason"))
        message = f"{path} has the right values, but repeats a key or lacks Railwright's comment above one."
        plan.findings.append(checks.CONFIGURED("drift", message, subject=path))
    return plan

"""NCCL's saved settings. The fleet-wide ones are kept apart, since a rollout changes them in a stage of their own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Optional

from ..core.assessment import Assessment, Change
from ..core.findings import Finding, apply_command
from ..core.host import STATE_DIRECTORY, Host
from ..core.secrets import HIDDEN
from ..core.steps import WriteFile
from ..nccl import checks as nccl_checks
from ..nccl.enroot import has_mount
from ..nccl.formats import CONF, MOUNT, MOUNT_KEY
from ..nccl.settings import LAYERS, parse_settings
from ..nccl.variables import COLLNET, FLEET_WIDE
from . import checks, saved

# The fleet-wide values that Railwright last left in nccl.conf, and the file in which it left enroot's mount.
RECORD = f"{STATE_DIRECTORY}/nccl-fleet-wide.json"


def without_fleet_wide(declared: Mapping[str, Any]) -> dict[str, Any]:
    layers = {name: _own(declared.get(name) or {}) for name in LAYERS}
    others = {name: value for name, value in declared.items() if name not in (*LAYERS, "sharp")}
    return {**others, **{name: keys for name, keys in layers.items() if keys}}


def plan_record(
    host: Host, options: Mapping[str, Any], nccl: Assessment, *, is_wanted: bool, is_held: bool
) -> Assessment:
    """Follows the changes in `nccl`. While those are held, a value that someone has edited is not taken for right."""
    recorded = saved.load_if_whole(host, RECORD)
    writes = {step.path: step.text for step in nccl.steps if isinstance(step, WriteFile)}

    def after(path: str) -> Optional[str]:
        return writes[path] if path in writes else host.read_text(path)

    values = _shared(after(CONF.default_path))
    mount = parse_settings({"enroot_mount": options.get("enroot_mount")}).mount_path or MOUNT.default_path
    if has_mount(after(mount)):
        values[MOUNT_KEY] = mount
    if not is_wanted or recorded is None:
        plan = saved.plan(host, "nccl", RECORD, values if is_wanted else None)
        # What it will hold depends on the stage in which it is written.
        plan.changes = [Change("nccl", RECORD, each.before, each.after and "saved") for each in plan.changes]
        return plan
    if is_held or recorded == values:
        return Assessment()
    plan = Assessment(steps=[WriteFile(RECORD, saved.document(values))])
    if not any(change.fleet_wide for change in nccl.changes):
        message = "The node's own check expects other fleet-wide NCCL settings than are declared."
        plan.findings.append(checks.SAVED("drift", message, subject="nccl", fix=apply_command("nccl")))
        plan.changes += [
            Change("nccl", f"{RECORD}: {name}", recorded.get(name), values.get(name), fleet_wide=True)
            for name in _differing(recorded, values)
        ]
    return plan


def for_own_check(host: Host, options: Mapping[str, Any]) -> tuple[dict[str, Any], list[Finding]]:
    """The options by which the node judges NCCL's files, and the verdict on the values that those leave out."""
    recorded, now = saved.load(host, RECORD), _shared(host.read_text(CONF.default_path))
    lacking = [
        nccl_checks.CONFIGURED("drift", f"{CONF.default_path} lacks a declared secret.", subject=name)
        for name in missing_secrets(host, options)
    ]
    options = {**with_secrets_in_place(host, options), "hold_fleet_wide": True}
    if recorded is None:
        unknown = checks.SAVED("unknown", f"{RECORD} is missing.", subject="nccl", fix=apply_command("nccl"))
        return options, [*lacking, unknown]
    if (mount := recorded.pop(MOUNT_KEY, None)) and not has_mount(host.read_text(mount)):
        message = f"{mount} no longer mounts {CONF.default_path} in containers, as was rolled out to all nodes."
        lacking.append(nccl_checks.CONFIGURED("drift", message, subject=MOUNT_KEY))
    message = f"{CONF.default_path} has another value than was rolled out to all nodes, so a job's ranks can hang."
    findings = [
        nccl_checks.CONFIGURED("drift", message, subject=name, expected=recorded.get(name), actual=now.get(name))
        for name in _differing(recorded, now)
    ]
    return {**options, "sharp": recorded.get(COLLNET) == "1" or None}, lacking + findings


def with_secrets_in_place(host: Host, options: Mapping[str, Any]) -> dict[str, Any]:
    """A secret is not saved, so it stays as nccl.conf has it."""
    now = CONF.values(host.read_text(CONF.default_path) or "")
    layers = {
        layer: {
            name: now[name] if value == HIDDEN else value
            for name, value in options[layer].items()
            if value != HIDDEN or name in now
        }
        for layer in LAYERS
        if layer in options
    }
    return {**options, **layers}


def missing_secrets(host: Host, options: Mapping[str, Any]) -> list[str]:
    now = CONF.values(host.read_text(CONF.default_path) or "")
    declared = {name: value for layer in LAYERS for name, value in (options.get(layer) or {}).items()}
    return [name for name, value in declared.items() if value == HIDDEN and name not in now]


def _own(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in keys.items() if name not in FLEET_WIDE}


def _shared(text: Optional[str]) -> dict[str, str]:
    return {name: value for name, value in CONF.values(text or "").items() if name in FLEET_WIDE}


def _differing(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    return sorted(name for name in {*one, *other} if one.get(name) != other.get(name))

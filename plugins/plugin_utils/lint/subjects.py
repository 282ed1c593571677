"""Declarations that are each valid, and that drift would fault once they were applied."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils.core.errors import InputError
from ...module_utils.core.findings import Finding
from ...module_utils.core.values import suggestion
from ...module_utils.firmware import settings as firmware_settings
from ...module_utils.firmware.requirement import shortfalls
from ...module_utils.nccl import settings as nccl_settings
from ...module_utils.nccl.reading import read_integer
from ...module_utils.nccl.saved import judge_declared
from ...module_utils.nccl.variables import ADAPTIVE_ROUTING, COLLNET, FLEET_WIDE
from ...module_utils.opensm import checks as opensm_checks
from ...module_utils.opensm import conf
from ...module_utils.opensm import settings as opensm_settings
from ...module_utils.opensm.by_table import is_misspelt, why_refused
from ...module_utils.opensm.keys import PER_HOST
from ...module_utils.opensm.known_keys import KNOWN_KEYS
from ...module_utils.opensm.observe import FILE_KEYS
from ...module_utils.opensm.wanted import wanted_keys
from ...module_utils.sharp import settings as sharp_settings
from ..inventory import checks
from ..inventory.site import Group, Site
from ..rollout.settings import fabric_settings
from ..subjects.declared import subject_options
from ..subjects.nccl import disagreements

# What a failover would carry over to the whole fabric: by field of the settings, the variable.
_FABRIC_WIDE = {
    "engines": "opensm_routing_algorithm",
    "service_levels": "opensm_adaptive_routing_service_levels",
    "sharp": "sharp_state",
    **{
        name: f"opensm_{name}"
        for name in (
            "adaptive_routing",
            "shield",
            "congestion_control",
            "congestion_control_policy",
            "qos",
            "qos_policy",
            "root_guids",
            "compute_guids",
        )
    },
    "partitions": "opensm_partitions",
}


def nccl(site: Site, members: Sequence[Site]) -> Iterator[Finding]:
    judge, shared, found = functools.cache(_judge_nccl), {}, []
    for host, options in _options("nccl", "gpu_nodes", members):
        values, findings = judge(json.dumps(options))
        shared[host] = {"nccl": {"fleet_wide": {name: values[name] for name in values if name in FLEET_WIDE}}}
        found += [replace(finding, host=host) for finding in findings]
    # Only advice: nodes with different GPUs may differ, and an inventory does not say which have which.
    for finding in disagreements(shared):
        message = f"The inventory gives the node another {finding.subject} than most. A job that spans both can hang."
        yield replace(finding, status="advice", message=message, fix="Declare one value for all nodes of a GPU model.")
    try:
        ignores = fabric_settings(site).ignores
    except (InputError, AnsibleError):  # Reported as such.
        yield from found
    else:  # As a plan does, which lets such a value through.
        yield from (replace(each, status="advice") if ignores(each.check) else each for each in found)


def managers(site: Site, members: Sequence[Site]) -> Iterator[Finding]:
    """All of them, whatever --limit says: one alone has nothing to differ from."""
    declared: dict[str, dict[str, Any]] = {}
    everyone = [site.of(name) for name in site.group("subnet_managers")]
    sharp = dict(_options("sharp", "subnet_managers", everyone))
    for host, options in _options("opensm", "subnet_managers", everyone):
        settings = opensm_settings.parse_settings({**options, "options": site.of(host).get("opensm_options")})
        yield from (replace(finding, host=host) for finding in _refused_keys(settings))
        values = {name: getattr(settings, field) for field, name in _FABRIC_WIDE.items()}
        values["sharp_pkey"] = sharp_settings.parse_settings(sharp[host]).pkey if host in sharp else None
        keys = {key: value for key, value in settings.options.items() if key not in (*PER_HOST, *FILE_KEYS)}
        declared[host] = {name: value for name, value in values.items() if value not in (None, ())}
        declared[host] |= {f"opensm_options {conf.key_name(key)}": value for key, value in keys.items()}
    for name in sorted({name for values in declared.values() for name in values}):
        first, *others = (values[name] for values in declared.values() if name in values)
        fix = "Declare one value for all subnet managers."
        if not all(_same(first, other) for other in others):
            message = f"The subnet managers differ in {name}, so a failover would change the fabric."
            yield opensm_checks.ALIKE("fault", message, subject=name, fix=fix)
        for host in (host for host in declared if name not in declared[host]):
            message = f"{name} is declared for other subnet managers, but not for this one."
            yield opensm_checks.ALIKE("advice", message, subject=name, fix=fix, host=host)


def firmware(site: Site, members: Sequence[Site]) -> Iterator[Finding]:
    for host, options in _options("firmware", None, members):
        settings = firmware_settings.parse_settings(options)
        for key, pin in settings.pinned.items():
            for shortfall in (
                each for each in (shortfalls(settings, pin, key) if pin else ()) if each.source != "pinned"
            ):
                message = f"firmware_pinned: {key}: {shortfall.message} No firmware can meet both."
                fix = "Raise the pin, or lower the minimum in firmware_minimum."
                yield checks.CONTRADICTION("fault", message, fix=fix, host=host)


def _options(subject: str, group: Group | None, members: Sequence[Site]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Of the hosts whose variables can be used. The others have their findings already."""
    for member in (member for member in members if group is None or member.belongs_to(group)):
        try:
            yield member.host, subject_options(subject, member)
        except (InputError, AnsibleError):
            continue


def _judge_nccl(options: str) -> tuple[Mapping[str, str], list[Finding]]:
    settings = nccl_settings.parse_settings(json.loads(options))
    values, findings = judge_declared(settings)
    for key, wanted, what in (
        (COLLNET, settings.sharp, "SHARP"),
        (ADAPTIVE_ROUTING, settings.adaptive_routing, "adaptive routing"),
    ):
        entry = settings.declared.get(key)
        if entry and entry.value and wanted is not None and read_integer(entry.value)[0] == (0 if wanted else 1):
            message = (
                f"{entry.source} sets {key} to {entry.value}, but the fabric has {what} {'on' if wanted else 'off'}."
            )
            findings.append(checks.CONTRADICTION("advice", message, subject=key, fix=f"Remove {key}: it is derived."))
    return values, findings


def _refused_keys(settings: opensm_settings.Settings) -> Iterator[Finding]:
    """By the table of keys that inspect uses. A plan asks the installed OpenSM."""
    keys = {key: value for key, value in wanted_keys(settings, {}).items() if key in settings.options}
    fix = "Correct it in opensm_options."
    for key, value in keys.items():
        if value is not None and (reason := why_refused(key, value)):
            yield opensm_checks.SYNTAX("fault", f"OpenSM would reject a declared value: {reason}", subject=key, fix=fix)
        elif value is not None and is_misspelt(key):
            message = f"Railwright knows no OpenSM key {key}.{suggestion(key, KNOWN_KEYS)}"
            yield opensm_checks.SYNTAX("advice", message, subject=key, fix=fix)


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, (str, bool)) and isinstance(other, (str, bool)):
        return conf.same_value(*(str(int(each)) if isinstance(each, bool) else each for each in (one, other)))
    return bool(one == other)

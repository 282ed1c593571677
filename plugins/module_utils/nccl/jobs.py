"""What a job on this node really gets of NCCL's settings, asked as a job's user."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Optional

from ..core.assessment import Assessment
from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from . import checks
from .document import Document
from .effects import features
from .formats import CONF, DOCKER
from .lint import Context
from .overrides import judge_overrides, read_overrides
from .plugin import Plugin, locate_plugin
from .settings import NcclSettings
from .variables import FLEET_WIDE


def plugin_of_jobs(host: Host, settings: NcclSettings) -> Optional[Plugin]:
    """A login is asked only where its LD_LIBRARY_PATH could change the answer."""
    plugin = locate_plugin(host, "")
    if plugin.is_on_loader_path if plugin else not settings.sharp:
        return plugin
    try:
        environment = host.login(settings.job_user).environment(interactive=False)
    except HostError:
        return plugin  # assess_jobs reports that.
    return locate_plugin(host, environment.get("LD_LIBRARY_PATH", ""))


def assess_jobs(
    host: Host,
    settings: NcclSettings,
    files: Mapping[str, Document],
    wanted: Document,
    plugin: Optional[Plugin],
    context: Context,
) -> Assessment:
    """`files` are Railwright's own as they are now, and `wanted` is nccl.conf after the change."""
    # Whoever runs docker reads its file, and that may well be root alone.
    needed = [path for path, kind in settings.files.items() if kind is not DOCKER and files[path].text is not None]
    if settings.mount_path and host.path(settings.mount_path).exists():
        needed.append(settings.mount_path)
    try:
        login = host.login(settings.job_user)
        unreadable = [
            path for path in filter(None, [*needed, plugin.path if plugin else None]) if not login.can_read(path)
        ]
    except HostError as error:
        fix = "Set nccl_job_user to an account that this node has."
        return Assessment([check("unknown", str(error), fix=fix) for check in (checks.READABLE, checks.OVERRIDE)])
    overrides = read_overrides(host, login, files)
    findings = [_unreadable(host, path, login.user) for path in unreadable]
    findings = findings or [checks.READABLE("ok", "A job's user can read NCCL's files.")]
    findings += judge_overrides(overrides, wanted.values, replace(context, derived=()))

    facts: dict[str, Any] = {}
    if shared := {each.name: each.value for each in overrides.found if each.name in FLEET_WIDE and not each.is_own}:
        facts["fleet_wide_overrides"] = shared
    if not overrides.unknown:
        from_file = {} if CONF.default_path in unreadable else files[CONF.default_path].values
        has_plugin = settings.sharp_plugin or (plugin is not None and plugin.path not in unreadable)
        values = {**from_file, **overrides.values}
        facts["features"] = features(values, context, has_plugin=has_plugin)
        if plugin and not plugin.is_on_loader_path and facts["features"]["sharp"]:
            facts["features"]["sharp"] = None
    return Assessment(findings, facts=facts)


def _unreadable(host: Host, path: str, user: str) -> Finding:
    is_conf = path == CONF.default_path
    together = " If most nodes are like this, change all at once, between jobs: ranks that differ can hang." * is_conf
    return checks.READABLE(
        "fault",
        f"The user {user} cannot read {path}, so jobs go without it, with no error.",
        subject=path,
        actual=f"mode {os.stat(host.path(path)).st_mode & 0o7777:04o}",
        fix=f"{checks.READABLE.fix}{together} To open the file: sudo chmod o+r {shlex.quote(path)}",
        # A rollout's values would reach no job here, while they reach those on the other nodes.
        blocks=("nccl",) * is_conf,
    )

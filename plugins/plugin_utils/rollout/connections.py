"""Which GPU nodes are under which scheduler, and where each scheduler is asked."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...module_utils.core.errors import InputError
from ...module_utils.core.host import Host
from ...module_utils.rollout.scheduling import answer
from ..bridge.task import Task
from ..inventory.hostnames import fold
from ..inventory.site import Site
from ..schedulers.scheduler import Connection
from .settings import SchedulerSettings, scheduler_settings

CONTROLLER = "localhost"
_FILE = "railwright-schedulers.json"


def scheduler_groups(site: Site) -> list[list[str]]:
    """The GPU nodes, by their scheduler's settings."""
    kinds: list[SchedulerSettings] = []
    groups: list[list[str]] = []
    for host in site.group("gpu_nodes"):
        settings = scheduler_settings(site.of(host))
        if settings not in kinds:
            kinds.append(settings)
            groups.append([])
        groups[kinds.index(settings)].append(host)
    remote = [(each, hosts) for each, hosts in zip(kinds, groups, strict=True) if is_remote(each)]
    for each, hosts in remote[1:]:
        first = remote[0][0]
        if replace(each, evict=first.evict) != first and (
            not each.scheduler_host or each.scheduler_host != first.scheduler_host
        ):
            raise InputError(
                f"rollout_scheduler_host: the schedulers of {fold(remote[0][1])} and of {fold(hosts)} would be asked"
                f" on two hosts. Name the same one for both, or {CONTROLLER} for one of them."
            )
    return groups


def is_remote(settings: SchedulerSettings) -> bool:
    """Undeclared, Slurm is asked on a GPU node, since each has its commands; other schedulers on the controller."""
    if settings.scheduler in (None, "none"):
        return False
    return settings.scheduler == "slurm" if settings.scheduler_host is None else settings.scheduler_host != CONTROLLER


def keep_groups(site: Site, directory: Path) -> list[list[str]]:
    """For the rest of the run, since it takes every node's variables to find them."""
    groups = scheduler_groups(site)
    (directory / _FILE).write_text(json.dumps(groups))
    return groups


def forget_groups(directory: Path) -> None:
    (directory / _FILE).unlink(missing_ok=True)


def declared_schedulers(task: Task) -> list[tuple[SchedulerSettings, list[str]]]:
    kept = task.directory / _FILE
    groups = json.loads(kept.read_bytes()) if kept.exists() else keep_groups(task.site, task.directory)
    return [(scheduler_settings(task.site.of(hosts[0])), hosts) for hosts in groups]


def connections(task: Task) -> list[Connection]:
    """A step's task is delegated to one host. A scheduler on the controller is then asked from within the step."""

    def here(module: str, options: Mapping[str, Any], limit: int | None = None) -> dict[str, Any]:
        return answer(Host(), options, task.check_mode)

    declared = declared_schedulers(task)
    is_delegated = any(is_remote(settings) for settings, _ in declared)
    return [
        Connection(
            settings.scheduler,
            dict.fromkeys(hosts),
            here if is_delegated and not is_remote(settings) else task.execute,
            settings.scheduler_commands,
            settings.scheduler_env,
            settings.evict,
        )
        for settings, hosts in declared
    ]

"""The rollout_* variables, and the one place of their defaults."""

from __future__ import annotations

import fnmatch
import math
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...module_utils.core.values import (
    Options,
    boolean,
    choice,
    duration,
    integer,
    listed,
    local_path,
    mapping,
    suggestion,
    text,
)
from ...module_utils.nccl.checks import AGREEMENT
from ..inventory.site import Site
from .windows.schedule import Schedule, Window
from .windows.syntax import parse_windows

# These may differ from host to host. Every other variable has one value for the whole fabric.
PER_HOST = ("windows", "freezes", "scheduler_name", "gate_commands")
SCHEDULER_COMMANDS = ("drain", "wait", "resume", "available")


@dataclass(frozen=True)
class Budget:
    amount: int
    percent: bool = False

    def of(self, nodes: int) -> int:
        return math.floor(nodes * self.amount / 100) if self.percent else self.amount


@dataclass(frozen=True)
class Settings:
    rack_windows: dict[str, tuple[Window, ...]]
    fabric_windows: tuple[Window, ...] | None
    override_reason: str | None
    scheduler: str | None
    scheduler_host: str | None
    scheduler_commands: dict[str, list[str]]
    drain: str
    drain_timeout: int
    change_timeout: int
    canary: bool | str
    rack_order: tuple[str, ...]
    parallel_racks: int
    soak: int
    max_unavailable: Budget | None
    allow_reboot: bool
    reboot_timeout: int
    allow_disagreement: bool
    stage_duration: int
    fabric_duration: int
    gate_benchmarks: bool
    gate_ignore: tuple[str, ...]
    gate_timeout: int
    webhook_url: str | None
    state_dir: Path
    lock_hosts: tuple[str, ...]
    plan: str | None
    rollback_id: str | None
    rollback_racks: tuple[str, ...]

    def ignores(self, check: str) -> bool:
        return any(fnmatch.fnmatch(check, pattern) for pattern in self.gate_ignore)

    @property
    def requires_agreement(self) -> bool:
        """Whether nodes in service must share their fleet-wide settings."""
        return not self.allow_disagreement and not self.ignores(AGREEMENT.name)

    @property
    def has_scheduler(self) -> bool:
        return self.scheduler not in (None, "none")


@dataclass(frozen=True)
class HostSettings:
    windows: tuple[Window, ...] | None
    freezes: tuple[Window, ...]
    scheduler_name: str
    gate_commands: list[list[str]]

    def schedule(self, windows: tuple[Window, ...] | None) -> Schedule | None:
        """With `windows` in place of the host's own, if given. None when neither is declared."""
        chosen = self.windows if windows is None else windows
        return None if chosen is None else Schedule(chosen, self.freezes)


def parse_settings(values: Mapping[str, Any], inventory_directory: str = ".") -> Settings:
    options = Options("rollout", values)
    read = options.read
    settings = Settings(
        rack_windows=read("rack_windows", _rack_windows, {}),
        fabric_windows=read("fabric_windows", parse_windows, None),
        override_reason=read("override_reason", _reason, None),
        scheduler=read("scheduler", choice("slurm", "command", "none"), None),
        scheduler_host=read("scheduler_host", text, None),
        scheduler_commands=read("scheduler_commands", _scheduler_commands, {}),
        drain=read("drain", choice("always", "disruptive"), "always"),
        drain_timeout=read("drain_timeout", duration, 3600),
        change_timeout=read("change_timeout", _time_limit, 120),
        canary=read("canary", _canary, True),
        rack_order=read("rack_order", listed(text), ()),
        parallel_racks=read("parallel_racks", integer(1), 1),
        soak=read("soak", duration, 0),
        max_unavailable=read("max_unavailable", _budget, None),
        allow_reboot=read("allow_reboot", boolean, False),
        reboot_timeout=read("reboot_timeout", duration, 1200),
        allow_disagreement=read("allow_disagreement", boolean, False),
        stage_duration=read("stage_duration", duration, 300),
        fabric_duration=read("fabric_duration", duration, 600),
        gate_benchmarks=read("gate_benchmarks", boolean, False),
        gate_ignore=read("gate_ignore", listed(text), ()),
        gate_timeout=read("gate_timeout", duration, 300),
        webhook_url=read("webhook_url", _url, None),
        state_dir=Path(read("state_dir", local_path, f"{inventory_directory}/.railwright")),
        lock_hosts=read("lock_hosts", listed(text), ()),
        plan=read("plan", text, None),
        rollback_id=read("rollback_id", text, None),
        rollback_racks=read("rollback_racks", listed(text), ()),
    )
    if settings.scheduler == "command" and values.get("scheduler_commands") is None:
        options.refuse("scheduler_commands", "rollout_scheduler: command needs its drain, wait and resume commands.")
    options.finish()
    return settings


def fabric_settings(site: Site) -> Settings:
    return parse_settings(_fabric_values(site), inventory_directory(site))


def inventory_directory(site: Site) -> str:
    return str(_fabric_hosts(site)[0].get("inventory_dir") or ".")


def host_settings(member: Site) -> HostSettings:
    options = Options("rollout", {name: member.get(f"rollout_{name}") for name in PER_HOST})
    settings = HostSettings(
        windows=options.read("windows", parse_windows, None),
        freezes=options.read("freezes", parse_windows, ()),
        scheduler_name=options.read("scheduler_name", text, member.host),
        gate_commands=options.read("gate_commands", _commands, []),
    )
    options.finish()
    return settings


def check_host(member: Site, site: Site) -> None:
    """Raise InputError with all that is wrong in one host's rollout variables."""
    own, shared = member.role("rollout"), _fabric_values(site)
    options = Options("rollout", own)
    for name, value in own.items():
        if name not in PER_HOST and value is not None and value != shared[name]:
            options.refuse(name, "has one value for the whole fabric, but differs here. Set it in group_vars/all.")
    options.gather(lambda: host_settings(member))
    options.gather(lambda: parse_settings(shared))
    options.finish()


def _fabric_hosts(site: Site) -> list[Site]:
    """The hosts whose variables speak for the fabric, whatever --limit says."""
    names = site.group("gpu_nodes")[:1] + site.group("subnet_managers")[:1]
    return [site.of(name) for name in names] or [site]


def _fabric_values(site: Site) -> dict[str, Any]:
    declared = [host.role("rollout") for host in _fabric_hosts(site)]
    return {name: next((each[name] for each in declared if each[name] is not None), None) for name in declared[0]}


def _rack_windows(value: Any) -> dict[str, tuple[Window, ...]]:
    windows = {}
    for rack, entries in mapping(value).items():
        try:
            windows[rack] = parse_windows(entries)
        except ValueError as error:
            raise ValueError(f"rack {rack}: {error}") from None
    return windows


def _reason(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or value.strip().lower() in ("true", "false", "yes", "no"):
        raise ValueError("give the reason in words. It is recorded in the journal.")
    return value.strip()


def _time_limit(value: Any) -> int:
    if not (seconds := duration(value)):
        raise ValueError("must be longer than 0s: without a limit, one hung host would keep its whole stage drained.")
    return seconds


def _canary(value: Any) -> bool | str:
    try:
        return boolean(value)
    except ValueError:
        return text(value)


def _budget(value: Any) -> Budget:
    found = re.fullmatch(r"\s*([0-9]{1,7})\s*(%?)\s*", str(value))
    if not found or int(found[1]) == 0 or (found[2] and int(found[1]) > 100):
        raise ValueError(f"{value!r} is neither a number of nodes nor a share such as 10%.")
    return Budget(int(found[1]), bool(found[2]))


def _url(value: Any) -> str:
    # The value is not shown, since such addresses often hold a token.
    if not isinstance(value, str) or not re.fullmatch(r"https?://\S+", value.strip()):
        raise ValueError("must be an address that begins with https:// or http://.")
    return value.strip()


def _command(value: Any) -> list[str]:
    try:
        words = shlex.split(value) if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError(f"a command cannot be split into words ({error}). Give it as a list.") from None
    if not isinstance(words, list) or not words or not all(type(word) in (str, int) for word in words):
        raise ValueError("a command is one string, or a list of words in quotes.")
    return [str(word) for word in words]


def _commands(value: Any) -> list[list[str]]:
    return [_command(command) for command in (value if isinstance(value, list) else [value])]


def _scheduler_commands(value: Any) -> dict[str, list[str]]:
    commands = {name: _command(command) for name, command in mapping(value).items()}
    for name, words in commands.items():
        if name not in SCHEDULER_COMMANDS:
            raise ValueError(f"there is no command {name!r}.{suggestion(name, SCHEDULER_COMMANDS)}")
        if not any("{node}" in word for word in words):
            raise ValueError(f"the {name} command does not name the node. Put {{node}} in it.")
    if missing := [name for name in SCHEDULER_COMMANDS[:3] if name not in commands]:
        raise ValueError(f"give the {' and '.join(missing)} command too.")
    return commands

"""The rollout_* variables, and the one place of their defaults."""

from __future__ import annotations

import fnmatch
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...module_utils.core.values import (
    Options,
    Share,
    boolean,
    duration,
    environment,
    integer,
    listed,
    local_path,
    mapping,
    share,
    suggestion,
    text,
)
from ...module_utils.core.variables import Variables, flag, one_of, read_variables, variable
from ...module_utils.nccl.checks import AGREEMENT
from ..inventory.site import Site
from .windows.schedule import Schedule, Window
from .windows.syntax import parse_windows

SCHEDULERS = ("slurm", "kubernetes", "command", "none")
SCHEDULER_COMMANDS = ("drain", "wait", "resume", "available")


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


@dataclass(frozen=True)
class SchedulerSettings:
    """These may differ by group."""

    scheduler: str | None = one_of(
        SCHEDULERS,
        "What drains and resumes nodes. No node is changed until it is declared. May differ by group, as may its "
        "host, environment and commands.",
    )
    scheduler_host: str | None = variable(
        "str",
        text,
        "Where the scheduler's commands run. By default a GPU node for Slurm, and otherwise the controller, which is "
        "`localhost`. Of several schedulers, all but one are asked on the controller.",
    )
    scheduler_env: dict[str, str] = variable(
        "dict",
        environment,
        "Environment variables for the scheduler's commands, in rollouts, drift and validation, as in `{PATH: "
        "/cm/shared/apps/slurm/current/bin, SLURM_CONF: /path/to/slurm.conf}`, or `KUBECONFIG`. `PATH` goes before "
        "the usual one.",
        default={},
    )
    scheduler_commands: dict[str, list[str]] = variable(
        "dict",
        _scheduler_commands,
        "For `command`, the commands `drain`, `wait`, `resume` and optionally `available`. `{node}` and `{reason}` "
        "are filled in.",
        unset={},
    )
    evict: bool = flag(
        "Whether GPU pods are evicted from a cordoned node, within their disruption budgets. That ends their work. "
        "Otherwise a rollout waits for them. May differ by group.",
        default=False,
    )


@dataclass(frozen=True)
class Settings:
    """These have one value for the whole fabric."""

    rack_windows: dict[str, tuple[Window, ...]] = variable(
        "dict", _rack_windows, "Windows by rack name, in place of `rollout_windows` for those racks.", default={}
    )
    fabric_windows: tuple[Window, ...] | None = variable(
        "raw",
        parse_windows,
        "When the subnet managers and the fleet-wide NCCL settings may change. By default the subnet managers' "
        "`rollout_windows`.",
    )
    override_reason: str | None = variable(
        "str",
        _reason,
        "Go ahead outside windows and in freezes, for this reason, which the journal records. Give it with `-e`.",
    )
    drain: str = one_of(
        ("always", "disruptive"),
        "`always` drains a rack for any change, `disruptive` only for one that disrupts jobs.",
        default="always",
    )
    drain_timeout: int = variable(
        "str",
        duration,
        "How long to wait for a stage's jobs, or for the next node to fall free, before pausing.",
        default="1h",
    )
    take: str = one_of(
        ("rack", "node"),
        "`rack` drains a rack and waits for all its jobs. `node` changes nodes as they fall free, and always drains.",
        default="rack",
    )
    reserve: bool = flag(
        "Whether Slurm is given maintenance reservations for the coming windows, so that nodes are free in time.",
        default=False,
    )
    fabric_drain: bool = flag(
        "Whether the subnet managers change only once every GPU node is drained and idle. A change that resets links "
        "then needs no `opensm_allow_link_reset`.",
        default=False,
    )
    change_timeout: int = variable(
        "str",
        _time_limit,
        "How long one role may take to change or restore a node. After that the node counts as lost, and refuses the "
        "change if it arrives.",
        default="2m",
    )
    canary: bool | str = variable(
        "raw", _canary, "Whether one node goes before its rack, or the name of that node.", default=True
    )
    rack_order: tuple[str, ...] = variable(
        "list[str]",
        listed(text),
        "The racks that go first, in order. The rest follow as their windows open, then by name.",
        default=[],
    )
    parallel_racks: int = variable("int", integer(1), "How many racks may change at once, after the first.", default=1)
    soak: int = variable(
        "str", duration, "How long a stage runs jobs before it is judged again and the next begins.", default="0s"
    )
    max_unavailable: Share | None = variable(
        "raw",
        share,
        "How many GPU nodes may be out of service at once, those already down included, as a number or a share such "
        "as `10%`. By default the largest stage plus a tenth of the nodes (at least two).",
    )
    allow_reboot: bool = flag(
        "Whether a drained node is rebooted when a change needs it. Otherwise the rollout pauses.", default=False
    )
    reboot_timeout: int = variable("str", duration, "How long to wait for a rebooted node.", default="20m")
    allow_disagreement: bool = flag(
        "Whether part of the fleet may get, or lose, the settings that a job's ranks must share.", default=False
    )
    stage_duration: int = variable(
        "str",
        duration,
        "The estimate for changing and checking one stage of nodes. A stage starts only if twice this is left.",
        default="5m",
    )
    fabric_duration: int = variable(
        "str", duration, "The same estimate for the subnet managers and SHARP.", default="10m"
    )
    gate_benchmarks: bool = flag(
        "Whether each rack must also pass the short benchmarks of the `validate` role.", default=False
    )
    gate_ignore: tuple[str, ...] = variable(
        "list[str]", listed(text), "Checks that a gate passes over, by name or with `*`.", default=[]
    )
    gate_timeout: int = variable("str", duration, "How long to wait for each of `rollout_gate_commands`.", default="5m")
    webhook_url: str | None = variable(
        "str", _url, "An address that is sent JSON when a rollout starts, pauses, fails and ends. It is never logged."
    )
    state_dir: Path = variable(
        "str",
        lambda value: Path(local_path(value)),
        "Where the controller keeps journals and plans. By default `.railwright` in the inventory's folder.",
    )
    lock_hosts: tuple[str, ...] = variable(
        "list[str]",
        listed(text),
        "The hosts that keep the fabric's lock. By default the subnet managers, or else the first three GPU nodes.",
        unset=(),
    )
    plan: str | None = variable(
        "str", text, "A saved plan, to do that and nothing else. `railwright apply FILE` sets it."
    )
    rollback_id: str | None = variable(
        "str", text, "The rollout that the rollback playbook undoes. By default the latest."
    )
    rollback_racks: tuple[str, ...] = variable(
        "list[str]",
        listed(text),
        "The racks that the rollback playbook undoes. By default the whole rollout.",
        unset=(),
    )

    def ignores(self, check: str) -> bool:
        return any(fnmatch.fnmatch(check, pattern) for pattern in self.gate_ignore)

    @property
    def requires_agreement(self) -> bool:
        """Whether nodes in service must share their fleet-wide settings."""
        return not self.allow_disagreement and not self.ignores(AGREEMENT.name)


@dataclass(frozen=True)
class HostSettings:
    """These may differ from host to host."""

    windows: tuple[Window, ...] | None = variable(
        "raw",
        parse_windows,
        "When a host may be changed. `always`, or a list of `{cron, duration, timezone}` and `{start, end}`. May "
        "differ by group or host. Nothing changes until it is declared.",
    )
    freezes: tuple[Window, ...] = variable(
        "raw",
        parse_windows,
        "When nothing may change, even inside a window. Written as windows are. May differ by group or host.",
        default=[],
    )
    scheduler_name: str = variable(
        "str",
        text,
        "A node's name in the scheduler. By default its inventory name, or for Slurm the short form of that.",
    )
    gate_commands: list[list[str]] = variable(
        "list[raw]",
        _commands,
        "Commands that must exit 0 on each changed host, as root and without a shell. Exit status 4 is unknown. May "
        "differ by group or host.",
        default=[],
    )

    def schedule(self, windows: tuple[Window, ...] | None) -> Schedule | None:
        """With `windows` in place of the host's own, if given. None when neither is declared."""
        chosen = self.windows if windows is None else windows
        return None if chosen is None else Schedule(chosen, self.freezes)


VARIABLES = Variables("rollout", HostSettings, SchedulerSettings, Settings)
_PER_HOST = Variables("rollout", HostSettings)
_PER_GROUP = Variables("rollout", SchedulerSettings)
_SHARED = Variables("rollout", Settings)


def parse_settings(values: Mapping[str, Any], inventory_directory: str = ".") -> Settings:
    options = Options("rollout", values)
    settings = read_variables(options, Settings, state_dir=Path(inventory_directory, ".railwright"))
    options.finish()
    return settings


def parse_scheduler(values: Mapping[str, Any]) -> SchedulerSettings:
    options = Options("rollout", values)
    settings = read_variables(options, SchedulerSettings)
    if settings.scheduler == "command" and values.get("scheduler_commands") is None:
        options.refuse("scheduler_commands", "rollout_scheduler: command needs its drain, wait and resume commands.")
    options.finish()
    return settings


def scheduler_settings(member: Site) -> SchedulerSettings:
    """What a host leaves undeclared is as on the hosts that speak for the fabric, if its scheduler is theirs."""
    own, shared = member.declared(_PER_GROUP), _fabric_values(member, _PER_GROUP)
    kinds = {str(each["scheduler"]).strip().lower() for each in (own, shared) if each["scheduler"] is not None}
    inherited = {name: shared[name] for name in own if own[name] is None and len(kinds) < 2 and name != "evict"}
    return parse_scheduler({**own, **inherited})


def fabric_settings(site: Site) -> Settings:
    return parse_settings(_fabric_values(site, _SHARED), inventory_directory(site))


def inventory_directory(site: Site) -> str:
    return str(_fabric_hosts(site)[0].get("inventory_dir") or ".")


def host_settings(member: Site) -> HostSettings:
    options = Options("rollout", member.declared(_PER_HOST))
    settings = read_variables(options, HostSettings, scheduler_name=member.host)
    options.finish()
    return settings


def options(site: Site) -> dict[str, Any]:
    """What the role's tasks need of the settings."""
    settings = fabric_settings(site)
    return {
        "gate_commands": host_settings(site).gate_commands,
        "gate_timeout": settings.gate_timeout,
        "change_timeout": settings.change_timeout,
        "reboot_timeout": settings.reboot_timeout,
    }


def check_host(member: Site, site: Site) -> None:
    """Raise InputError with all that is wrong in one host's rollout variables."""
    own, shared = member.declared(_SHARED), _fabric_values(site, _SHARED)
    options = Options("rollout", own)
    for name, value in own.items():
        if value is not None and value != shared[name]:
            options.refuse(name, "has one value for the whole fabric, but differs here. Set it in group_vars/all.")
    options.gather(lambda: host_settings(member))
    options.gather(lambda: scheduler_settings(member))
    options.gather(lambda: parse_settings(shared))
    options.finish()


def _fabric_hosts(site: Site) -> list[Site]:
    """The hosts whose variables speak for the fabric, whatever --limit says."""
    names = site.group("gpu_nodes")[:1] + site.group("subnet_managers")[:1]
    return [site.of(name) for name in names] or [site]


def _fabric_values(site: Site, variables: Variables) -> dict[str, Any]:
    declared = [host.declared(variables) for host in _fabric_hosts(site)]
    return {name: next((each[name] for each in declared if each[name] is not None), None) for name in declared[0]}

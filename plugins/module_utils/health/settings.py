"""The options of the health role."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Optional

from ..core.values import Options, Share, duration, integer, listed, share, text
from ..core.variables import Variables, flag, one_of, read_variables, variable


def _path(value: Any) -> str:
    """It goes into a unit file, a #! line or a script as it is."""
    if not re.fullmatch(r"(/[A-Za-z0-9_.+-]+)+", text(value)):
        raise ValueError(f"{value!r} is not an absolute path of letters, digits and '_.+-'.")
    return text(value)


def _between(least: str, most: str) -> Any:
    def parse(value: Any) -> int:
        if not duration(least) <= duration(value) <= duration(most):
            raise ValueError(f"{value!r} is not between {least} and {most}.")
        return duration(value)

    return parse


@dataclass(frozen=True)
class HealthSettings:
    state: Optional[str] = one_of(
        ("enabled", "disabled"),
        "`enabled` installs `railwright-node`, which checks the node at boot and on a timer. `disabled` removes it.",
    )
    interval: int = variable("str", _between("1s", "1d"), "How often the timer checks the node.", default="5m")
    timeout: int = variable(
        "str",
        _between("1s", "10m"),
        "How long one check may take, after which it is unknown. Slurm ends its health check after 60 seconds.",
        default="30s",
    )
    boot_wait: int = variable(
        "str",
        _between("0", "30m"),
        "How long the check at boot holds back slurmd and kubelet while a rail is not yet active.",
        default="60s",
    )
    textfile: Optional[str] = variable(
        "str", _path, "A file that the timer writes for node_exporter's textfile collector. It must end in `.prom`."
    )
    drain: bool = flag(
        "Whether a node with drift or a fault drains itself, in Slurm or Kubernetes, and resumes once it stays well.",
        default=False,
    )
    drain_limit: Share = variable(
        "raw",
        share,
        "How many of a scheduler's GPU nodes may have drained themselves at once: a number or a share. One always may.",
        default="10%",
    )
    resume_after: int = variable(
        "str", _between("0", "7d"), "How long a node must pass every check before it resumes itself.", default="10m"
    )
    ignore: tuple[str, ...] = variable(
        "list[str]",
        listed(text),
        "Checks that are reported, but that keep no job from the node. `*` matches any text.",
        default=["acs.boot", "gpudirect.peer_memory_boot"],
    )
    errors_per_minute: int = variable(
        "int", integer(0), "How many physical errors a rail may count in a minute. Fewer are advice.", default=10
    )
    gpus: Optional[int] = variable(
        "int", integer(1, 999), "How many GPUs the node has. By default the most that a rollout has seen on it."
    )
    rails: Optional[int] = variable(
        "int", integer(0, 999), "How many rail ports the node has. By default the most that a rollout has seen on it."
    )
    root: str = one_of(
        ("auto", "image", "disk"),
        "`image` says that the node gets its files from an image at each boot, and `disk` that it keeps its own. "
        "`auto` looks for a root in memory, Warewulf and Base Command Manager. It counts without `health_state` too.",
        default="auto",
    )
    python: str = variable(
        "str", _path, "The Python, 3.9 or later, that runs `railwright-node`.", default="/usr/bin/python3"
    )

    @property
    def from_image(self) -> Optional[bool]:
        return None if self.root == "auto" else self.root == "image"


VARIABLES = Variables("health", HealthSettings)


@dataclass(frozen=True)
class Installation:
    """The settings, with what the role takes from the controller."""

    settings: HealthSettings
    options: Mapping[str, Any]


def read_settings(values: Mapping[str, Any]) -> HealthSettings:
    options = Options("health", values)
    settings = read_variables(options, HealthSettings)
    if settings.drain and settings.state is None:
        options.refuse("drain", "needs health_state: enabled.")
    if settings.textfile and not settings.textfile.endswith(".prom"):
        options.refuse("textfile", "node_exporter reads only files that end in .prom.")
    options.finish()
    return settings


def parse_settings(values: Mapping[str, Any]) -> Installation:
    return Installation(read_settings(values), values)

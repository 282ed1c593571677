"""The options of the nccl role."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Optional, Union

from ..core.files import encode
from ..core.values import Options, boolean, each_entry, integer, listed, text
from ..core.variables import Variables, flag, read_variables, variable
from .formats import CONF, ENROOT, MOUNT, NAME, OPTIONAL, Format
from .reading import LONGEST, listed_devices, read_integer
from .variables import INTEGERS

LAYERS = ("env", "env_group", "env_host")


@dataclass(frozen=True)
class Declared:
    # None removes the key.
    value: Optional[str]
    # The Ansible variable that declares it.
    source: str


def _key(name: str, value: Any) -> tuple[str, Optional[str]]:
    if not re.fullmatch(NAME, name) or len(name) > LONGEST:
        raise ValueError("this is not the name of a variable. Use letters, digits and '_'.")
    return name, None if value is None else _value(name, value)


def _value(name: str, value: Any) -> str:
    if not isinstance(value, (str, int)):
        raise ValueError("the value is neither text nor a whole number. Put it in quotes.")
    written = str(int(value)) if isinstance(value, bool) else str(value)
    if re.search(r"[\x00-\x1f\x7f]", written) or len(encode(written)) > LONGEST:
        raise ValueError(f"NCCL reads one line of at most {LONGEST} bytes, with no control character. Shorten it.")
    if name == "NCCL_IB_HCA" and not listed_devices(written):
        raise ValueError("an empty list selects every adapter, storage too. Name the devices, or remove it with null.")
    if name not in INTEGERS or read_integer(written)[1]:
        return written
    try:
        return str(int(boolean(written)))
    except ValueError:
        number = read_integer(written)[0]
        raise ValueError(f"NCCL would read {written!r} as {number}. Write a plain whole number.") from None


def _switch_or_path(value: Any) -> bool | str:
    if isinstance(value, str) and re.fullmatch(r"/[^\x00-\x1f]*[^/\x00-\x1f]", value):
        return posixpath.normpath("/" + value.lstrip("/"))
    try:
        return boolean(value)
    except ValueError:
        raise ValueError(f"{value!r} is neither true, false nor the absolute path of a file.") from None


def _switch_or_fstab(value: Any) -> bool | str:
    given = _switch_or_path(value)
    if isinstance(given, str) and not given.endswith(".fstab"):
        raise ValueError("enroot reads only the files of mounts.d whose names end in .fstab. Rename it.")
    return given


def _layer(help: str) -> Any:
    return variable("dict", each_entry(_key), help, default={})


def _optional_file(option: str, what: str) -> Any:
    help = f"Also write {what}. `true` means `{OPTIONAL[option].default_path}`; or give a path."
    return variable("raw", _switch_or_path, help, default=False)


@dataclass(frozen=True)
class NcclSettings:
    env: Mapping[str, Optional[str]] = _layer(
        "Variables that override derived ones, as in `{NCCL_DEBUG: WARN}`. Null removes a key, even one set by hand."
    )
    env_group: Mapping[str, Optional[str]] = _layer("NCCL variables for a group of nodes. They override `nccl_env`.")
    env_host: Mapping[str, Optional[str]] = _layer("NCCL variables for one node. They override `nccl_env_group`.")
    exclusive: bool = flag(
        "Whether to remove the keys that are neither derived nor declared. If not, they are kept and reported.",
        default=False,
    )
    sharp_plugin: Optional[bool] = flag(
        "Whether jobs have NCCL's SHARP plugin. Set it to true where they bring it in their containers. By default it "
        "is looked for on the node."
    )
    job_user: str = variable(
        "str",
        text,
        "The account that stands for a job's user. Each reading of a node runs its login scripts, and tries whether "
        "it can read NCCL's files.",
        default="nobody",
    )
    profile: Union[bool, str] = _optional_file("profile", "a shell profile")
    docker_env: Union[bool, str] = _optional_file("docker_env", "a file for `docker run --env-file`")
    enroot_env: Union[bool, str] = _optional_file(
        "enroot_env", "an environment file for enroot, which under Pyxis overrides what users export"
    )
    enroot_mount: Union[bool, str] = variable(
        "raw",
        _switch_or_fstab,
        "Mount `/etc/nccl.conf` read-only in enroot's containers, where users' exports override it. "
        f"`true` means a line in `{MOUNT.default_path}`; or give a path.",
        default=False,
    )

    adaptive_routing: Optional[bool] = flag(
        "Whether the fabric routes adaptively. If not given, the keys that follow from it stay as they are.",
        in_inventory=False,
    )
    service_levels: tuple[int, ...] = variable(
        "list[int]",
        listed(integer(0, 15)),
        "The service levels that the fabric routes adaptively. By default all.",
        unset=(),
        in_inventory=False,
    )
    sharp: Optional[bool] = flag(
        "Whether SHARP is enabled on the fabric. If not given, `NCCL_COLLNET_ENABLE` stays as it is.",
        in_inventory=False,
    )
    hold_fleet_wide: bool = flag(
        "Whether to leave as they are the keys that must agree across the ranks of a job, so that a later run can "
        "change them on all nodes at once.",
        default=False,
        in_inventory=False,
    )

    @cached_property
    def declared(self) -> Mapping[str, Declared]:
        layers = ((f"nccl_{layer}", getattr(self, layer)) for layer in LAYERS)
        return {name: Declared(value, source) for source, keys in layers for name, value in keys.items()}

    @cached_property
    def files(self) -> Mapping[str, Format]:
        return {CONF.default_path: CONF, **{path: OPTIONAL[option] for option, path in self.optional_paths.items()}}

    @property
    def optional_paths(self) -> dict[str, str]:
        """By option, the other files that are asked for."""
        wanted = {option: getattr(self, option) for option in OPTIONAL}
        return {option: OPTIONAL[option].default_path if it is True else it for option, it in wanted.items() if it}

    @property
    def mount_path(self) -> Optional[str]:
        return MOUNT.default_path if self.enroot_mount is True else self.enroot_mount or None


VARIABLES = Variables("nccl", NcclSettings)


def parse_settings(values: Mapping[str, Any]) -> NcclSettings:
    options = Options("nccl", values)
    settings = read_variables(options, NcclSettings)
    taken = {CONF.default_path, settings.mount_path}
    for option, path in settings.optional_paths.items():
        if path in taken:
            options.refuse(option, f"{path} is already written in another format. Give this one a path of its own.")
        taken.add(path)
    for name, entry in settings.declared.items():
        if ENROOT in settings.files.values() and re.search(rf"\$\{{{NAME}\}}", entry.value or ""):
            options.refuse("enroot_env", f"enroot expands the ${{...}} in {name}, but NCCL does not. Write the value.")
    options.finish()
    return settings

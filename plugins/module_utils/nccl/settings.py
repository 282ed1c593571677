"""The options of the nccl role."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Optional

from ..core.files import encode
from ..core.values import Options, boolean, integer, listed, mapping
from .formats import CONF, ENROOT, NAME, OPTIONAL, Format
from .reading import LONGEST, listed_devices, read_integer
from .variables import INTEGERS

LAYERS = ("env", "env_group", "env_host")


@dataclass(frozen=True)
class Declared:
    # None removes the key.
    value: Optional[str]
    # The Ansible variable that declares it.
    source: str


@dataclass(frozen=True)
class NcclSettings:
    declared: Mapping[str, Declared] = field(default_factory=dict)
    files: Mapping[str, Format] = field(default_factory=lambda: {CONF.default_path: CONF})
    exclusive: bool = False
    # None: look for it on the node.
    sharp_plugin: Optional[bool] = None
    # The fabric's intent. None is undeclared, and leaves the keys that follow from it as they are.
    adaptive_routing: Optional[bool] = None
    sharp: Optional[bool] = None
    # Those that are routed adaptively. Empty means all.
    service_levels: tuple[int, ...] = ()
    hold_fleet_wide: bool = False


def parse_settings(values: Mapping[str, Any]) -> NcclSettings:
    options, default = Options("nccl", values), NcclSettings()
    settings = NcclSettings(
        declared={name: entry for layer in LAYERS for name, entry in _read_layer(options, layer).items()},
        files=_read_files(options),
        exclusive=options.read("exclusive", boolean, default.exclusive),
        sharp_plugin=options.read("sharp_plugin", boolean, default.sharp_plugin),
        adaptive_routing=options.read("adaptive_routing", boolean, default.adaptive_routing),
        sharp=options.read("sharp", boolean, default.sharp),
        service_levels=options.read("service_levels", listed(integer(0, 15)), default.service_levels),
        hold_fleet_wide=options.read("hold_fleet_wide", boolean, default.hold_fleet_wide),
    )
    for name, entry in settings.declared.items():
        if ENROOT in settings.files.values() and re.search(rf"\$\{{{NAME}\}}", entry.value or ""):
            options.refuse("enroot_env", f"enroot would expand the ${{...}} in {name}, and NCCL not. Write it out.")
    options.finish()
    return settings


def _read_layer(options: Options, layer: str) -> dict[str, Declared]:
    declared = {}
    given: Mapping[str, Any] = options.read(layer, mapping, {})
    for name, value in given.items():
        try:
            if not re.fullmatch(NAME, name) or len(name) > LONGEST:
                raise ValueError("this is not the name of a variable. Use letters, digits and '_'.")
            declared[name] = Declared(None if value is None else _value(name, value), f"nccl_{layer}")
        except ValueError as error:
            options.refuse(layer, f"{name}: {error}")
    return declared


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


def _read_files(options: Options) -> dict[str, Format]:
    files = {CONF.default_path: CONF}
    for option, kind in OPTIONAL.items():
        wanted = options.read(option, _switch_or_path, False)
        path = wanted if isinstance(wanted, str) else kind.default_path
        if wanted and path in files:
            options.refuse(option, f"{path} is already written in another format. Give this one a path of its own.")
        elif wanted:
            files[path] = kind
    return files


def _switch_or_path(value: Any) -> bool | str:
    if isinstance(value, str) and re.fullmatch(r"/[^\x00-\x1f]*[^/\x00-\x1f]", value):
        return posixpath.normpath("/" + value.lstrip("/"))
    try:
        return boolean(value)
    except ValueError:
        raise ValueError(f"{value!r} is neither true, false nor the absolute path of a file.") from None

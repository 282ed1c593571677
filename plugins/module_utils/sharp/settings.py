"""What a site declares about SHARP."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Optional

from ..core import values
from ..core.values import Options
from ..opensm.keys import Value, declared_keys, secret_lines
from ..opensm.partitions import pkey

_STATES = {"enabled": True, "disabled": False, "unmanaged": None}


@dataclass(frozen=True)
class Settings:
    # None leaves SHARP as it is.
    enabled: Optional[bool] = None
    streaming: bool = True
    pkey: Optional[int] = None
    options: Mapping[str, Value] = field(default_factory=dict, repr=False)
    # sharp_am has been seen to look healthy and then exit after 22 s.
    settle_time: int = 30
    test_host: Optional[str] = None
    test_device: Optional[str] = None
    prefix: str = "/opt/mellanox/sharp"
    config_file: Optional[str] = None


def wanted(state: Any) -> Optional[bool]:
    """sharp_state as on, off, or None for unmanaged."""
    return parse_settings({"state": state}).enabled


def parse_settings(given: Mapping[str, Any]) -> Settings:
    options, default = Options("sharp", given), Settings()
    keys = options.read("options", declared_keys, {})
    keys.update(options.read("secrets", secret_lines, {}))
    settings = Settings(
        enabled=options.read("state", _state, None),
        streaming=options.read("streaming", values.boolean, default.streaming),
        pkey=options.read("pkey", pkey, None),
        options=keys,
        settle_time=options.read("settle_time", values.duration, default.settle_time),
        test_host=options.read("test_host", values.text, None),
        test_device=options.read("test_device", _device, None),
        prefix=options.read("prefix", absolute_path, default.prefix),
        config_file=options.read("config_file", absolute_path, None),
    )
    if keys.get("ib_qpc_pkey") is not None:
        options.refuse("options", "set sharp_pkey instead of ib_qpc_pkey; it adds the membership bit that SHARP needs.")
    options.finish()
    return settings


def absolute_path(value: Any) -> str:
    if not re.fullmatch(r"/[^#\x00-\x1f]+", str(value)):
        raise ValueError(f"{value!r} is not an absolute path.")
    return str(value).rstrip("/")


def unit_name(value: Any) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.@:-]{0,200}", str(value)):
        raise ValueError(f"{value!r} is not the name of a systemd unit.")
    return str(value).removesuffix(".service")


def _state(value: Any) -> Optional[bool]:
    try:
        return values.boolean(value)
    except ValueError:
        return _STATES[values.choice(*_STATES)(value)]


def _device(value: Any) -> str:
    if not re.fullmatch(r"[A-Za-z]\w{0,63}(:[0-9])?", str(value)):
        raise ValueError(f"{value!r} is not an HCA's port. Write it as mlx5_0:1.")
    return str(value) if ":" in str(value) else f"{value}:1"

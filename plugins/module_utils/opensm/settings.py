"""What a site declares about its subnet managers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Optional, Union

from ..core import values
from ..core.values import Options
from ..sharp import settings as sharp
from .engines import (
    ADAPTIVE_ENGINE_BY_SHAPE,
    ENGINES,
    LAST_RESORT,
    NO_FALLBACK,
    SHARP_ENGINE_NAMES,
    engine_named,
    why_no_sharp,
)
from .keys import IMAGINARY_KEYS, Value, declared_keys, secret_lines
from .partitions import DEFAULT_PKEY, Partition, declared_partitions

AUTO, UNMANAGED = "auto", "unmanaged"
ADAPTIVE = "adaptive"
# AUTO, UNMANAGED, or the GUIDs themselves.
Guids = Union[str, tuple[int, ...], None]

_ENGINE_WORDS = {"0": LAST_RESORT, "min-hop": LAST_RESORT, "6": ADAPTIVE}
_FLOWLET_WORDS = ("1", "2", "flowlet", "per_packet", "per-packet")
# Keys that have a variable of their own. The first two are judged before anything changes, so they go nowhere else.
_VARIABLE_ONLY = {"routing_engine": "opensm_routing_algorithm", "sharp_enabled": "sharp_state"}
_VARIABLE_FOR = {
    "ar_sl_mask": "adaptive_routing_service_levels",
    "root_guid_file": "root_guids",
    "cn_guid_file": "compute_guids",
    "shield_mode": "shield",
    "congestion_control": "congestion_control",
    "mlnx_congestion_control": "congestion_control",
    "qos": "qos",
    "sm_priority": "priority",
    "master_sm_priority": "master_priority",
}


@dataclass(frozen=True)
class FabricIntent:
    """What the rest of the cluster needs to know. None means that the site does not say."""

    adaptive_routing: Optional[bool]
    # Empty when not limited.
    service_levels: tuple[int, ...]
    sharp: Optional[bool]


@dataclass(frozen=True)
class Settings:
    # The routing_engine list, which may hold no_fallback. Empty when not declared.
    engines: tuple[str, ...] = ()
    # Follows from the engine, when only that is declared.
    adaptive_routing: Optional[bool] = None
    # Declared as flowlet, per_packet, 1 or 2, none of which OpenSM tells apart.
    asks_for_granularity: bool = False
    service_levels: tuple[int, ...] = ()
    shape: str = "fat_tree"
    root_guids: Guids = None
    compute_guids: Guids = None
    shield: Optional[bool] = None
    congestion_control: Optional[bool] = None
    congestion_control_policy: Optional[str] = None
    qos: Optional[bool] = None
    qos_policy: Optional[str] = None
    priority: Optional[int] = None
    master_priority: Optional[int] = None
    partitions: Optional[tuple[Partition, ...]] = None
    limit_default_partition: bool = False
    options: Mapping[str, Value] = field(default_factory=dict, repr=False)
    sharp: Optional[bool] = None
    # The inventory's names for all subnet managers, this one included.
    managers: tuple[str, ...] = ()
    known_managers: tuple[int, ...] = ()
    allow_missing_managers: bool = False
    config_file: Optional[str] = None
    service: Optional[str] = None
    # Covers a takeover at OpenSM's default polling (about a minute) and the routing of a large fabric.
    timeout: int = 300

    @property
    def declares_routing(self) -> bool:
        return bool(self.engines) or self.adaptive_routing is not None

    @property
    def declared_files(self) -> list[str]:
        """The declared variables that stand for a file beside opensm.conf."""
        names = ("root_guids", "compute_guids", "partitions", "qos_policy", "congestion_control_policy")
        return [f"opensm_{name}" for name in names if getattr(self, name) not in (None, UNMANAGED)]


def fabric_intent(opensm: Mapping[str, Any], sharp_state: Any = None) -> FabricIntent:
    """Reads only the routing options, so it is cheap enough to call for every node."""
    options = Options("opensm", opensm)
    _, adaptive, levels, _ = _routing(options)
    options.finish()
    return FabricIntent(adaptive, levels, sharp.wanted(sharp_state))


def parse_settings(given: Mapping[str, Any]) -> Settings:
    """`given` holds the role's variables without their prefix, and may hold `sharp_state`, `managers`, `secrets`."""
    options, default = Options("opensm", given), Settings()
    engines, adaptive, levels, shape = _routing(options)
    keys = options.read("options", declared_keys, {})
    keys.update(options.read("secrets", secret_lines, {}))
    settings = Settings(
        engines=engines,
        adaptive_routing=adaptive,
        asks_for_granularity=str(given.get("adaptive_routing")).strip().lower() in _FLOWLET_WORDS,
        service_levels=levels,
        shape=shape,
        root_guids=options.read("root_guids", _guids, None),
        compute_guids=options.read("compute_guids", _guids, None),
        shield=options.read("shield", values.boolean, None),
        congestion_control=options.read("congestion_control", values.boolean, None),
        congestion_control_policy=options.read("congestion_control_policy", _file_text, None),
        qos=options.read("qos", values.boolean, None),
        qos_policy=options.read("qos_policy", _file_text, None),
        priority=options.read("priority", values.integer(0, 15), None),
        master_priority=options.read("master_priority", values.integer(0, 15), None),
        partitions=options.read("partitions", declared_partitions, None),
        limit_default_partition=options.read("limit_default_partition", values.boolean, False),
        options=keys,
        sharp=sharp.wanted(given.get("sharp_state")),
        managers=tuple(given.get("managers") or ()),
        known_managers=options.read("known_managers", values.listed(values.guid), ()),
        allow_missing_managers=options.read("allow_missing_managers", values.boolean, False),
        config_file=options.read("config_file", sharp.absolute_path, None),
        service=options.read("service", sharp.unit_name, None),
        timeout=options.read("timeout", values.duration, default.timeout),
    )
    _refuse_misplaced_keys(options, settings)
    _refuse_contradictions(options, settings)
    options.finish()
    return settings


def _routing(options: Options) -> tuple[tuple[str, ...], Optional[bool], tuple[int, ...], str]:
    shape = options.read("fabric_shape", values.choice(*ADAPTIVE_ENGINE_BY_SHAPE), Settings.shape)
    words = options.read("routing_algorithm", _engine_words, ())
    engines = tuple(ADAPTIVE_ENGINE_BY_SHAPE[shape] if word == ADAPTIVE else word for word in words)
    adaptive = options.read("adaptive_routing", _adaptive_routing, None)
    levels = options.read("adaptive_routing_service_levels", _service_levels, ())
    if engines:
        first = engine_named(engines[0])
        if adaptive and not first.adaptive:
            options.refuse(
                "adaptive_routing",
                f"is on, but {first.name} is a static engine. Make opensm_routing_algorithm adaptive, or turn it off.",
            )
        elif adaptive is False and words[0] == ADAPTIVE:
            options.refuse("adaptive_routing", "is off, but opensm_routing_algorithm asks for it. Change one of them.")
        elif adaptive is None:
            adaptive = first.adaptive
    return engines, adaptive, levels, shape


def _engine_words(value: Any) -> tuple[str, ...]:
    def word(item: Any) -> str:
        written = str(item).strip().lower()
        if written.isdigit() and written not in _ENGINE_WORDS:
            raise ValueError(f"OpenSM has no engine number {written}. Give a name, such as ftree, or adaptive.")
        return _ENGINE_WORDS.get(written) or values.choice(ADAPTIVE, *ENGINES, NO_FALLBACK)(item)

    words = tuple(dict.fromkeys(values.listed(word)(value)))
    if not words or words[0] == NO_FALLBACK:
        raise ValueError("must begin with an engine, such as ftree or adaptive.")
    return words


def _adaptive_routing(value: Any) -> bool:
    try:
        return str(value).strip().lower() in _FLOWLET_WORDS or values.boolean(value)
    except ValueError:
        raise ValueError(f"{value!r} is not one of true, false, 0, 1, 2, flowlet, per_packet.") from None


def _service_levels(value: Any) -> tuple[int, ...]:
    levels = tuple(sorted(set(values.listed(values.integer(0, 15))(value))))
    if not levels:
        raise ValueError("is empty. List service levels from 0 to 15, or set opensm_adaptive_routing to false.")
    return levels


def _guids(value: Any) -> Guids:
    if isinstance(value, str) and value.strip().lower() in (AUTO, UNMANAGED):
        return value.strip().lower()
    guids = tuple(sorted(set(values.listed(values.guid)(value))))
    if not guids:
        raise ValueError(f"is empty. List GUIDs, or say {AUTO} or {UNMANAGED}.")
    return guids


def _file_text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or re.fullmatch(r"/\S+", value.strip()):
        raise ValueError("must be the file's text. To use a file of yours, give \"{{ lookup('file', 'PATH') }}\".")
    return value if value.endswith("\n") else value + "\n"


def _refuse_misplaced_keys(options: Options, settings: Settings) -> None:
    for key in settings.options:
        if key in IMAGINARY_KEYS:
            options.refuse("options", f"OpenSM ignores {key}. {IMAGINARY_KEYS[key]}")
        elif key in _VARIABLE_ONLY:
            options.refuse("options", f"set {_VARIABLE_ONLY[key]} instead of {key}.")
        elif options.values.get(_VARIABLE_FOR.get(key, "")) not in (None, UNMANAGED):
            options.refuse("options", f"{key} is also set by opensm_{_VARIABLE_FOR[key]}. Keep one of them.")


def _refuse_contradictions(options: Options, settings: Settings) -> None:
    keys = settings.options
    if keys.get("ar_mode") is not None and settings.adaptive_routing is not None:
        mode_is_on = keys["ar_mode"] not in (False, "0")
        if mode_is_on != settings.adaptive_routing and (settings.adaptive_routing or keys["ar_mode"] != "3"):
            options.refuse("options", "ar_mode contradicts the declared routing. Leave it to opensm_adaptive_routing.")
    if settings.sharp and settings.engines and (reason := why_no_sharp(settings.engines[0], {})):
        options.refuse("routing_algorithm", f"{reason} Use {SHARP_ENGINE_NAMES}, or change sharp_state.")
    if settings.qos_policy and settings.qos is False:
        options.refuse("qos_policy", "would be ignored, since opensm_qos is false. Remove one of them.")
    for partition in settings.partitions or ():
        if partition.pkey == DEFAULT_PKEY and not partition.open_to_all and not settings.limit_default_partition:
            options.refuse(
                "partitions",
                f"{partition.name} would cut hosts off from each other on the default partition. "
                "Add ALL to its members, or confirm with opensm_limit_default_partition: true.",
            )

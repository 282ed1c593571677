"""From what a site declares to the keys that OpenSM really reads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Optional

from . import conf
from .engines import NO_FALLBACK, adaptive_counterpart, engine_named, listed_engines
from .keys import SHARED_SECRETS, Value, spelt
from .known_keys import BOOLEAN_KEYS, NUMERIC_KEYS
from .settings import Settings

AUTO_MODE, ALL_SERVICE_LEVELS = "3", "0xFFFF"
_INFO_MESSAGES = 0x02


def wanted_keys(settings: Settings, current: Mapping[str, str], nvidia: bool = True) -> dict[str, Optional[str]]:
    """`current` has the effective keys. A key whose current value already does what is declared is left out."""
    keys: dict[str, Value] = {}
    engines = wanted_engines(settings, current)
    if settings.engines or engines != listed_engines(current.get("routing_engine")):
        keys["routing_engine"] = ",".join(engines)
    if nvidia:
        keys.update(_adaptive_keys(settings, current, engine_named(engines[0]).adaptive))
    declared: dict[str, Value] = {
        "sharp_enabled": settings.sharp if nvidia else None,
        "mlnx_congestion_control" if nvidia else "congestion_control": settings.congestion_control,
        "qos": True if settings.qos_policy else settings.qos,
        "sm_priority": None if settings.priority is None else str(settings.priority),
        "master_sm_priority": None if settings.master_priority is None else str(settings.master_priority),
    }
    keys.update({key: value for key, value in declared.items() if value is not None})
    keys.update(settings.options)
    return {key: spelt(key, value, _example(key, current)) for key, value in keys.items()}


def _example(key: str, current: Mapping[str, str]) -> Optional[str]:
    """A value of the kind that the key takes. A saved file or UFM's reply may not have the key."""
    return current.get(key, "FALSE" if key in BOOLEAN_KEYS else "0" if key in NUMERIC_KEYS else None)


def wanted_engines(settings: Settings, current: Mapping[str, str]) -> tuple[str, ...]:
    present = listed_engines(current.get("routing_engine"))
    if settings.adaptive_routing and not settings.engines and not engine_named(present[0]).adaptive:
        return (adaptive_counterpart(present, settings.shape),)
    return settings.engines or present


def acceptable_engines(settings: Settings, current: Mapping[str, str]) -> tuple[str, ...]:
    """The engines that may route the fabric. A static fallback would turn adaptive routing off."""
    engines = [name for name in wanted_engines(settings, current) if name != NO_FALLBACK]
    return tuple(name for name in engines if engine_named(name).adaptive or not settings.adaptive_routing)


def proof_keys(current: Mapping[str, str]) -> dict[str, Optional[str]]:
    """What makes OpenSM log the engine that ran, and write the line out at once."""
    keys: dict[str, Optional[str]] = {} if current.get("force_log_flush") == "TRUE" else {"force_log_flush": "TRUE"}
    flags = conf.number(current.get("log_flags"))
    if flags is not None and not flags & _INFO_MESSAGES:
        keys["log_flags"] = f"0x{flags | _INFO_MESSAGES:02x}"
    return keys


def with_explicit_secrets(keys: Mapping[str, Optional[str]], defaults: Mapping[str, str]) -> dict[str, Optional[str]]:
    """Shared secrets change by a reload, which does not notice a line that has gone."""
    return {key: defaults.get(key) if value is None and key in SHARED_SECRETS else value for key, value in keys.items()}


def beyond_build(settings: Settings, nvidia: bool) -> Iterator[str]:
    """What is declared that this kind of OpenSM cannot do."""
    if not nvidia:
        features = {
            "adaptive routing": settings.adaptive_routing,
            "SHARP": settings.sharp,
            "SHIELD": settings.shield,
            "a congestion control policy": settings.congestion_control_policy,
            "a master priority": settings.master_priority is not None,
        }
        yield from (feature for feature, is_declared in features.items() if is_declared)
    for engine in (engine_named(name) for name in settings.engines if name != NO_FALLBACK):
        if not (engine.nvidia if nvidia else engine.upstream or (engine.adaptive and settings.adaptive_routing)):
            yield f"the engine {engine.name}"


def _adaptive_keys(settings: Settings, current: Mapping[str, str], adaptive_engine: bool) -> dict[str, Value]:
    keys: dict[str, Value] = {}
    # Adaptive routing is only ever on with an adaptive engine, so that engine may decide.
    for key, declared, on in (("ar_mode", settings.adaptive_routing, AUTO_MODE), ("shield_mode", settings.shield, "2")):
        mode = conf.number(current.get(key, AUTO_MODE))
        is_on = mode in (1, 2) or (mode == int(AUTO_MODE) and adaptive_engine)
        if declared is not None and declared != is_on:
            keys[key] = on if declared else "0"
    if settings.service_levels:
        keys["ar_sl_mask"] = f"0x{sum(1 << level for level in settings.service_levels):04X}"
    elif settings.adaptive_routing and conf.number(current.get("ar_sl_mask")) == 0:
        keys["ar_sl_mask"] = ALL_SERVICE_LEVELS
    return keys

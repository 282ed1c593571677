"""OpenSM's routing engines, and what each needs and allows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Optional

from .conf import UNSET, number

# What OpenSM routes with when every listed engine fails, unless the list has NO_FALLBACK.
LAST_RESORT = "minhop"
NO_FALLBACK = "no_fallback"
# Not an engine: OpenSM chooses one.
AUTO_ENGINE = "auto"


@dataclass(frozen=True)
class Engine:
    name: str
    # The upstream engine with the same static routes, where there is one.
    static_base: Optional[str]
    upstream: bool = True
    nvidia: bool = True
    adaptive: bool = False
    sharp: bool = False
    uses_roots: bool = False
    uses_compute_nodes: bool = False


def _nvidia(name: str, static_base: Optional[str] = None, **traits: bool) -> Engine:
    return Engine(name, static_base, upstream=False, **traits)


ENGINES: dict[str, Engine] = {
    engine.name: engine
    for engine in (
        *(Engine(name, name) for name in ("minhop", "dnup", "file", "lash", "torus-2QoS", "dfsssp", "sssp")),
        Engine("updn", "updn", sharp=True, uses_roots=True),
        Engine("ftree", "ftree", sharp=True, uses_roots=True, uses_compute_nodes=True),
        Engine("dor", "dor", sharp=True),
        Engine("nue", "nue", nvidia=False),
        _nvidia("ar_updn", "updn", adaptive=True, sharp=True, uses_roots=True),
        _nvidia("ar_ftree", "ftree", adaptive=True, sharp=True, uses_roots=True, uses_compute_nodes=True),
        _nvidia("ar_minhop", "minhop", adaptive=True),
        _nvidia("ar_dor", "dor", adaptive=True),
        _nvidia("ar_torus", "torus-2QoS", adaptive=True),
        _nvidia("dfp", adaptive=True, sharp=True),
        # SHARP's manual names only dfp for Dragonfly+. dfp2 is its successor, and sharp_hello shows whether it works.
        _nvidia("dfp2", adaptive=True, sharp=True),
        *(_nvidia(name) for name in ("kdor-hc", "kdor-ghc", "chain", "pqft", AUTO_ENGINE)),
    )
}

# For messages. dor is left out, since it serves only on a hypercube.
_FOR_SHARP = [name for name, engine in ENGINES.items() if engine.sharp and name != "dor"]
SHARP_ENGINE_NAMES = f"{', '.join(_FOR_SHARP[:-1])} or {_FOR_SHARP[-1]}"

# ar_updn is NVIDIA's default and its advice for large GPU fabrics; unlike ar_ftree it accepts an uneven tree.
ADAPTIVE_ENGINE_BY_SHAPE = {"fat_tree": "ar_updn", "dragonfly_plus": "dfp2"}


def engine_named(name: str) -> Engine:
    """An engine that is not in the table is taken to allow nothing."""
    return ENGINES.get(name) or Engine(name, None, upstream=False, nvidia=False)


def listed_engines(routing_engine: Optional[str]) -> tuple[str, ...]:
    """The engines that a routing_engine value has OpenSM try, in order."""
    words = (routing_engine or "").replace(",", " ").split()
    return tuple(word for word in words if word not in (NO_FALLBACK, UNSET)) or (LAST_RESORT,)


def first_engine(keys: Mapping[str, str]) -> str:
    """The one that OpenSM tries first. It skips a name that it does not know."""
    return next((name for name in listed_engines(keys.get("routing_engine")) if name in ENGINES), LAST_RESORT)


def why_no_sharp(engine: str, keys: Mapping[str, str]) -> Optional[str]:
    """`keys` are those of OpenSM's that are known."""
    if not engine_named(engine).sharp:
        return f"SHARP cannot run over {engine}."
    if engine == "dor" and keys.get("dor_hyper_cube_mode") == "FALSE":
        return "SHARP cannot run over dor unless dor_hyper_cube_mode is TRUE."
    return None


def routes_adaptively(ran: Optional[str], loaded: Optional[Mapping[str, str]]) -> Optional[bool]:
    """Whether a master asks the switches for adaptive routing, by the engine that ran and the keys that it loaded."""
    if ran not in ENGINES:
        return None
    if not ENGINES[ran].adaptive:
        return False
    return None if loaded is None else not is_turned_off(loaded)


def is_turned_off(keys: Mapping[str, str]) -> bool:
    """Whether these keys make an adaptive engine route statically."""
    return 0 in (number(keys.get("ar_mode")), number(keys.get("ar_sl_mask")))


def adaptive_counterpart(engines: Sequence[str], shape: str) -> str:
    """The adaptive engine that keeps closest to a fabric's present routes."""
    return "ar_ftree" if shape == "fat_tree" and engines[0] == "ftree" else ADAPTIVE_ENGINE_BY_SHAPE[shape]

"""Judges how OpenSM's routing keys fit together, whether they come from a host, a saved file or UFM."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Optional

from ..core.findings import Finding
from ..core.values import suggestion
from . import checks, conf
from .engines import ENGINES, engine_named, first_engine, is_turned_off, listed_engines
from .settings import Settings


def judge_routing(settings: Settings, keys: Mapping[str, str], ran: Optional[str]) -> Iterator[Finding]:
    """`ran` is the engine that routed the fabric, where that is known. What a site has declared gets no advice."""
    if settings.asks_for_granularity:
        message = "OpenSM has no flowlet or per-packet switch; this value just turns adaptive routing on."
        yield checks.FLOWLET("advice", message)
    for name in listed_engines(keys.get("routing_engine")):
        if name not in ENGINES and name != ran:
            message = f"OpenSM has no engine {name[:40]!r}, and skips it.{suggestion(name, ENGINES)}"
            yield checks.ENGINE("fault", message, subject="routing_engine", fix="Write 'routing_engine NAME'.")
    engine = engine_named(first_engine(keys))
    if engine.adaptive and is_turned_off(keys) and settings.adaptive_routing is None:
        message = f"{engine.name} is adaptive, but ar_mode or ar_sl_mask is 0, which turns adaptive routing off."
        yield checks.ADAPTIVE_ROUTING("advice", message, fix="To turn it on, set opensm_adaptive_routing: true.")
    guesses_roots = engine.uses_roots and engine.upstream and not conf.path_in(keys, "root_guid_file")
    if guesses_roots and settings.root_guids is None:
        message = (
            f"Without root_guid_file, {engine.name} guesses the roots, and one failed cable can make it guess wrong."
        )
        yield checks.GUID_FILES(
            "advice", message, fix="Name a file with the spines' GUIDs, or set opensm_root_guids: auto."
        )

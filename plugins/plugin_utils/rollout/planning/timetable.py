"""When each stage is expected, and so from when its nodes are reserved."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

# A stage may come this much sooner than the estimates say, since they are generous.
LEAD = 1800


class Work(NamedTuple):
    nodes: Sequence[str]
    seconds: float
    # The first window from a moment on that has room for it, as its start and end. None if there is none.
    window: Callable[[float], tuple[float, float] | None]
    # When the jobs that it must wait for end at the latest.
    not_before: float = 0
    # How long the next stage then waits.
    soak: float = 0


class Slot(NamedTuple):
    start: float
    end: float


def lay_out(stages: Iterable[Work], now: float, budget: int, patience: float) -> list[Slot]:
    """A slot for each stage in turn, as far as there are windows. It lasts `patience` longer than it should need.

    Nodes idle once their slot has begun, so one begins early only while those that are due before it fit the budget.
    """
    slots: list[Slot] = []
    # When each earlier stage's nodes should be back in service.
    returns: list[tuple[float, Sequence[str]]] = []
    moment = now
    for stage in stages:
        due = max(moment, stage.not_before if math.isfinite(stage.not_before) else 0)
        if (window := stage.window(due)) is None:
            break
        due, out = max(due, window[0]), set(stage.nodes)
        early = stage.window(max(now, due - LEAD))
        start = max(now, due - LEAD, early[0]) if early and early[1] > due else due
        for back, nodes in reversed(returns):
            out.update(nodes)
            if (nodes and len(out) > budget) or back <= start:
                start = max(start, back)
                break
        slots.append(Slot(start, min(window[1], due + 2 * stage.seconds + patience)))
        if math.isinf(stage.not_before):  # Nobody can tell when the stages after this one will come.
            break
        returns.append((due + stage.seconds, stage.nodes))
        moment = due + stage.seconds + stage.soak
    return slots

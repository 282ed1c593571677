"""Which nodes to have drained, and which to change next, where they are taken as they fall free."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple


class Pool(NamedTuple):
    # The nodes that are left and whose window has room, in the order of their racks.
    nodes: Sequence[str]
    # By busy node, the seconds until its jobs reach their limits.
    busy: Mapping[str, float]
    # By node, the seconds by which its change could start later and still fit in its window.
    spare: Mapping[str, float]
    # Those that this rollout has drained, and those that someone else has, which take nothing from the budget.
    drained: Collection[str] = ()
    down: Collection[str] = ()

    @property
    def free(self) -> list[str]:
        """Those that are drained come first, since they idle meanwhile."""
        return sorted((node for node in self.nodes if node not in self.busy), key=lambda node: node not in self.drained)


def to_have_drained(pool: Pool, wave: Collection[str], room: int) -> list[str]:
    """The next wave, then those that have fallen free, then those that are sure to in their window, then the rest.

    An idle node that is in service can take a job at no cost to the rollout, and so is left until its wave.
    """

    def precedence(node: str) -> tuple[bool, ...]:
        is_busy = node in pool.busy
        return node not in wave, is_busy, is_busy and pool.busy[node] > pool.spare[node], node not in pool.drained

    wanted = (node for node in pool.nodes if node in wave or node in pool.busy or node in pool.drained)
    return sorted((node for node in wanted if node not in pool.down), key=precedence)[: max(0, room)]

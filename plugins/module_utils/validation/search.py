"""Finds slow nodes by halving: a group is as slow as its slowest node, and disjoint groups run at the same time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Optional

Group = tuple[str, ...]

# A group with less than this share of the best group's bandwidth is slow, even above its pass mark.
PEER_SHARE = 0.8
_SMALLEST_TO_HALVE = 4


@dataclass(frozen=True)
class GroupResult:
    # None when the run failed.
    busbw: Optional[float]
    under_mark: bool = False


@dataclass(frozen=True)
class Trial:
    round: int
    group: Group
    busbw: Optional[float]
    slow: bool


@dataclass
class Search:
    """`measure` runs one round."""

    measure: Callable[[list[Group]], list[GroupResult]]
    trials: list[Trial] = field(default_factory=list)
    rounds: int = 0
    best: float = 0.0
    good: list[str] = field(default_factory=list)
    # Each slow node, with the trial beside a good node that confirmed it.
    confirmed: dict[str, Trial] = field(default_factory=dict)
    # In slow groups, with no good node to try them against.
    suspects: list[str] = field(default_factory=list)

    def run(self, groups: list[Group]) -> None:
        """At most log2(n) rounds of halving, three to find a good node, and log2(n) to confirm."""
        most_confirmations = sum(map(len, groups)).bit_length()
        while groups:
            slow = [trial.group for trial in self._round(groups) if trial.slow]
            self.suspects += [node for group in slow if len(group) < _SMALLEST_TO_HALVE for node in group]
            groups = [half for group in slow if len(group) >= _SMALLEST_TO_HALVE for half in halves(group)]
        self._find_a_good_node()
        for _ in range(most_confirmations):
            if self.suspects and self.good:
                self._confirm()

    @property
    def slow_together(self) -> list[Group]:
        """The smallest slow groups that no node explains: the links between their nodes are slow."""
        blamed = {*self.confirmed, *self.suspects}
        groups = [trial.group for trial in self.trials if trial.slow and blamed.isdisjoint(trial.group)]
        return [group for group in groups if not any(set(other) < set(group) for other in groups)]

    def _round(self, groups: list[Group]) -> list[Trial]:
        results = self.measure(groups)
        self.rounds += 1
        self.best = max(self.best, *(result.busbw or 0.0 for result in results))
        trials = [Trial(self.rounds, group, each.busbw, self._is_slow(each)) for group, each in zip(groups, results)]
        self.trials += trials
        cleared = [node for trial in trials if not trial.slow for node in trial.group]
        self.good = list(dict.fromkeys(self.good + cleared))
        self.suspects = [node for node in self.suspects if node not in set(cleared)]
        return trials

    def _is_slow(self, result: GroupResult) -> bool:
        return result.busbw is None or result.under_mark or result.busbw < PEER_SHARE * self.best

    def _find_a_good_node(self) -> None:
        """These three ways of pairing bring together every two of each four."""
        for way in (1, 2, 3):
            nodes, tried = self.suspects, {trial.group for trial in self.trials}
            pairs: list[Group] = [
                (node, nodes[at ^ way]) for at, node in enumerate(nodes) if at < at ^ way < len(nodes)
            ]
            pairs = [pair for pair in pairs if pair not in tried]
            if pairs and not self.good:
                self._round(pairs)

    def _confirm(self) -> None:
        for trial in self._round(list(zip(self.suspects, self.good))):
            if trial.slow:
                self.confirmed[trial.group[0]] = trial
        self.suspects = [node for node in self.suspects if node not in self.confirmed]


def halves(nodes: Sequence[str]) -> list[Group]:
    """Or the whole, where a half would be one node."""
    middle = len(nodes) // 2
    return [tuple(nodes[:middle]), tuple(nodes[middle:])] if len(nodes) >= _SMALLEST_TO_HALVE else [tuple(nodes)]

"""Which nodes may take jobs together. Ranks that differ in NCCL's fleet-wide settings hang."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ...module_utils.core.assessment import Change
from ...module_utils.nccl.changes import variable_of
from ...module_utils.nccl.formats import CONF
from ..inventory.hostnames import hosts_by
from ..schedulers.scheduler import Job, NodeState

DISAGREES = "its fleet-wide NCCL settings differ from other racks"


@dataclass
class NodeView:
    # Only nodes with one GPU model run jobs together. None: it could be any.
    model: str | None
    # None where nothing is known, which agrees with no other node.
    settings: dict[str, str] | None
    is_read: bool = True


@dataclass
class FleetView:
    """The GPU nodes as this run last saw them."""

    nodes: dict[str, NodeView] = field(default_factory=dict)
    # As the scheduler had them when the run began.
    states: dict[str, NodeState] = field(default_factory=dict)
    jobs: list[Job] = field(default_factory=list)
    # The schedulers' GPU nodes that the inventory lacks.
    unlisted: list[str] = field(default_factory=list)
    # For each node, a number that it shares with those for which the inventory declares the same fleet-wide values.
    kinds: dict[str, int] = field(default_factory=dict)

    def note(self, facts: Mapping[str, Mapping[str, Any]]) -> None:
        """From each host's facts by subject."""
        for name, subjects in facts.items():
            if "nccl" in subjects:
                earlier = self.nodes[name].model if name in self.nodes else None
                model = subjects.get("gpudirect", {}).get("gpu_model", earlier)
                self.nodes[name] = NodeView(model, dict(subjects["nccl"]["fleet_wide"]))

    def presume(self, unread: Iterable[str], like: Collection[str]) -> None:
        """A node that cannot be read is taken to be like most of those that can, and that are declared as it is."""
        for kind, names in hosts_by({name: self.kinds.get(name) for name in unread}).items():
            samples = [self.nodes[name] for name in like if name in self.nodes and self.kinds.get(name) == kind]
            counts = Counter(map(repr, samples))
            usual = max(samples, key=lambda sample: counts[repr(sample)], default=NodeView(None, None))
            self.nodes.update({name: replace(usual, is_read=False) for name in names})

    def is_read(self, name: str) -> bool:
        return name in self.nodes and self.nodes[name].is_read

    def after(self, changes: Mapping[str, Iterable[Change]]) -> FleetView:
        nodes = dict(self.nodes)
        for name in set(changes) & set(nodes):
            made = {variable_of(each): each.after for each in changes[name] if is_shared(each)}
            settings = {**(nodes[name].settings or {}), **made}
            nodes[name] = replace(
                nodes[name], settings={key: value for key, value in settings.items() if value is not None}
            )
        return replace(self, nodes=nodes)

    def outliers(
        self,
        variables: Collection[str],
        switched: Collection[str],
        others: Collection[str],
        favour: Literal["switched", "others", "only others"],
    ) -> set[str]:
        """The nodes that must stay out of service if the rest are to agree on these variables.

        `switched` are about to be resumed, and `others` are in service. The larger side stays in service, and `favour`
        breaks a tie; with "only others", their side stays however small it is.
        """
        outliers, switched = set(), {name for name in switched if name in self.nodes}
        for model in {self.nodes[name].model for name in switched}:
            kinds = {self.kinds.get(name) for name in switched if self.nodes[name].model == model}
            peers = [name for name in (*switched, *others) if name in self.nodes and self._may_be(name, model, kinds)]
            values = {name: self._values(name, variables) for name in peers}
            ours = Counter(value for name, value in values.items() if name in switched)
            theirs = Counter(value for name, value in values.items() if name not in switched)
            counted = theirs if favour == "only others" and theirs else ours + theirs
            favoured = ours if favour == "switched" else theirs
            usual = max(counted, key=lambda value: (counted[value], favoured[value], repr(value)))
            # Nodes in service that differ only among themselves are not this rollout's doing.
            outliers |= {name for name in values if values[name] != usual and (name in switched or usual in ours)}
        return outliers

    def _may_be(self, name: str, model: str | None, kinds: Collection[int | None]) -> bool:
        """The model of a node that was not read is only a guess, so it also counts among those declared as it is."""
        node = self.nodes[name]
        return node.model in (model, None) or (not node.is_read and self.kinds.get(name) in kinds)

    def _values(self, name: str, variables: Collection[str]) -> tuple[str | None, ...] | None:
        settings = self.nodes[name].settings
        return None if settings is None else tuple(settings.get(variable) for variable in sorted(variables))


def is_shared(change: Change) -> bool:
    return change.fleet_wide and change.target.startswith(f"{CONF.default_path}: ")


def shared_variables(changes: Iterable[Change]) -> set[str]:
    return {variable_of(change) for change in changes if is_shared(change)}

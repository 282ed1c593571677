"""No value reaches two nodes at once before one has passed its gate with it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ....module_utils.core.assessment import Change
from ....module_utils.core.secrets import NEW_HIDDEN
from ..context import Rollout
from ..store.plan import Scope

# A role, a target and its new value.
Value = tuple[str, str, str | None]


def values_of(changes: Iterable[Change]) -> set[Value]:
    return {(change.role, change.target, change.after) for change in changes}


def proven_values(rollout: Rollout, plan_id: str | None, soaking: Iterable[str]) -> set[Value]:
    """Those that have passed in this rollout, or will have once the soak of these nodes has."""
    proofs = [(proof.host, proof.scope, proof.plans) for proof in rollout.progress.proofs]
    proofs += [(host, "rack", tuple(rollout.progress.of(host).work["rack"].plans)) for host in soaking]
    proven = set()
    for host, scope, plans in proofs:
        # A plan does not show a secret, so only the same plan is sure to mean the same one.
        made = values_under(rollout, host, scope, plans)
        proven |= {value for value in made if value[2] != NEW_HIDDEN or plans[-1] == plan_id}
    return proven


def values_under(rollout: Rollout, host: str, scope: Scope, plan_ids: Sequence[str]) -> set[Value]:
    """What a host has after these plans. An earlier plan counts only where the inventory has not changed since."""
    plans = [plan for plan in map(rollout.stored_plan, plan_ids) if host in plan.hosts]
    latest = {
        (change.role, change.target): change
        for plan in plans
        for change in plan.changes(host, scope)
        if plan.hosts[host].declared.get(change.role) in (None, plans[-1].hosts[host].declared.get(change.role))
    }
    return values_of(latest.values())


@dataclass
class Canaries:
    # By node, the values that it is to get, or has got and not been judged with.
    values: Mapping[str, set[Value]]
    proven: set[Value]
    # Of two nodes, the one with the lower rank goes first.
    ranks: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    named: str | None = None

    def unproven(self, nodes: Iterable[str]) -> Counter[Value]:
        return Counter(value for node in nodes for value in self.values[node] - self.proven)

    def prove(self, nodes: Iterable[str]) -> None:
        self.proven.update(self.unproven(nodes))

    def choose(self, nodes: Sequence[str]) -> list[str]:
        """Enough of these nodes to try every new value that two of them share. A rollout's first always has one."""
        chosen: list[str] = []
        while len(nodes) - len(chosen) > 1:
            counts = self.unproven(nodes)
            due = {value for value in counts if counts[value] > 1} or (set() if self.proven else set(counts))
            candidates = [node for node in nodes if self.values[node] & (set(counts) if node == self.named else due)]
            if not due:
                break
            chosen.append(min(candidates, key=lambda node: (node != self.named, self.ranks.get(node, ()))))
            self.prove(chosen[-1:])
        return chosen

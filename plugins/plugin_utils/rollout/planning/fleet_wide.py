"""When the fleet-wide stage has to wait, and which nodes it will leave out of service."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from ....module_utils.core.assessment import Change
from ....module_utils.nccl.changes import variable_of
from ....module_utils.nccl.settings import VARIABLES as NCCL_VARIABLES
from ....module_utils.nccl.settings import parse_settings as nccl_settings
from ....module_utils.nccl.variables import COLLNET, FLEET_WIDE
from ....module_utils.sharp.judge import ON
from ...inventory.hostnames import fold, hosts_by
from ..agreement import shared_variables
from ..context import Rollout
from ..store.plan import Plan, in_scope

SAMPLED_NODES = 3


def may_serve(rollout: Rollout) -> list[str]:
    """Nodes that take jobs, or will once this rollout has resumed them."""
    ours, states = rollout.progress.drained, rollout.fleet.states
    return [
        name
        for name in rollout.gpu_nodes
        if name in ours or (name in states and rollout.scheduler.is_open(name, states[name]))
    ]


def declared_kinds(rollout: Rollout) -> dict[str, int]:
    """See FleetView.kinds."""
    kinds: dict[str, int] = {}
    declared = {
        name: nccl_settings(rollout.site.of(name).declared(NCCL_VARIABLES)).declared for name in rollout.gpu_nodes
    }
    shared = {
        name: repr(sorted((key, each.value) for key, each in own.items() if key in FLEET_WIDE))
        for name, own in declared.items()
    }
    return {name: kinds.setdefault(values, len(kinds)) for name, values in shared.items()}


def is_at_stake(rollout: Rollout, changes: Mapping[str, Sequence[Change]]) -> bool:
    """Whether this run could make nodes disagree."""
    progress = rollout.progress
    touches = progress.work("fleet") or progress.held or any(in_scope(each, "fleet") for each in changes.values())
    return bool(touches) and rollout.settings.requires_agreement


def nodes_to_sample(rollout: Rollout) -> list[str]:
    """A few of each kind among the nodes that --limit leaves out, spread over the inventory."""
    chosen, states, sampled = set(rollout.task.play_hosts), rollout.fleet.states, []
    outside = {name: rollout.fleet.kinds[name] for name in may_serve(rollout) if name not in chosen}
    for names in hosts_by(outside).values():
        names = [name for name in names if states[name].in_service] or names
        sampled += names[:: max(1, len(names) // SAMPLED_NODES)][:SAMPLED_NODES]
    return sampled


def favoured_side(rollout: Rollout) -> Literal["switched", "others", "only others"]:
    if not rollout.is_undoing:
        return "switched"
    return "only others" if rollout.settings.rollback_racks else "others"


def foreseen_outliers(rollout: Rollout, plan: Plan, switched: Collection[str], gone: Collection[str] = ()) -> set[str]:
    """The nodes that will stay out of service once these have their planned values. Those that are `gone` do anyway."""
    if not rollout.settings.requires_agreement:
        return set()
    changes = {name: plan.changes(name, "fleet") for name in switched}
    variables = shared_variables(change for each in changes.values() for change in each)
    serving = [name for name in may_serve(rollout) if name not in gone]
    others = [name for name in serving if name not in changes and name not in rollout.progress.unfinished("fleet")]
    due = [name for name in serving if name in changes]
    return rollout.fleet.after(changes).outliers(variables, due, others, favoured_side(rollout))


def reason_to_wait(rollout: Rollout, plan: Plan, switched: Collection[str]) -> str | None:
    """Why these nodes may not get the fleet-wide settings in this run."""
    variables = sorted({variable_of(change) for name in switched for change in plan.changes(name, "fleet")})
    subject = f"{', '.join(variables) or 'The fleet-wide settings'} must agree on all nodes"
    left_out = rollout.progress.unfinished("fleet") - set(rollout.task.play_hosts) - set(rollout.progress.held)
    if left_out & set(rollout.gpu_nodes):
        return f"{subject}, and the switch-over has begun on {fold(left_out)} too. Run again without --limit."
    if not rollout.settings.requires_agreement or not variables:
        return None
    samples = [answer for answer in rollout.results.sampled_nodes().values() if not answer.silence]
    is_lagging = rollout.state.sampled_nodes and (
        not samples or any(in_scope(each.changes, "fleet") for each in samples)
    )
    outnumbered = foreseen_outliers(rollout, plan, switched) & set(switched)
    if is_lagging or (outnumbered and rollout.state.sampled_nodes):
        return (
            f"{subject}, and is left for a run without --limit. rollout_allow_disagreement: true changes it here alone."
        )
    if outnumbered and plan.skipped:
        return f"{subject}, and most cannot be read. Run again when they are back."
    return None


def outlier_notes(outliers: Collection[str]) -> list[str]:
    return [
        f"{fold(outliers)} will differ from the other nodes in settings that a job's ranks must share, and stay"
        " drained. rollout_allow_disagreement: true leaves them in service."
    ] * bool(outliers)


def sharp_notes(rollout: Rollout, plan: Plan) -> list[str]:
    first = plan.stage_of("fabric_first")
    changes = [change for name in (first.hosts if first else ()) for change in plan.changes(name, "fabric")]
    if not any(change.target == "sharp_enabled" and change.before == ON for change in changes):
        return []
    known = {name: node.settings for name, node in rollout.fleet.nodes.items() if node.settings is not None}
    asking = [name for name in may_serve(rollout) if name not in known or known[name].get(COLLNET, "0") != "0"]
    note = f"{fold(asking)} may still ask for SHARP when it goes off. Run without --limit and --tags to avoid that."
    return [note] * bool(asking)

"""What a plan takes from the run, the scheduler and the journal, besides the hosts' changes."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime

from ....module_utils.sharp.settings import wanted
from ...schedulers.scheduler import NodeState, latest_ends
from ...subjects.table import FABRIC_ROLES, NODE_ROLES
from ..context import Rollout
from ..store.plan import SCOPES, Plan, Scope
from ..windows import timing
from .canaries import Value, proven_values, values_under
from .stages import Circumstances


def selected_roles(rollout: Rollout) -> list[str]:
    """The roles that --tags and --skip-tags leave."""
    run, skip = set(rollout.site.get("ansible_run_tags")), set(rollout.site.get("ansible_skip_tags"))
    return [role for role in (*FABRIC_ROLES, *NODE_ROLES) if run & {role, "all", "tagged"} and role not in skip]


def unavailable(rollout: Rollout, nodes: Mapping[str, NodeState]) -> set[str]:
    """GPU nodes that were down before this rollout came to them."""
    out_of_service = {host for host, node in nodes.items() if not node.in_service} - rollout.progress.drained
    return out_of_service | (set(rollout.state.unreachable) & set(rollout.gpu_nodes))


def scheduling(rollout: Rollout) -> dict[str, int | None]:
    """See Circumstances.schedulers."""
    numbered = enumerate(rollout.scheduler.connections)
    return {host: None if each.kind == "none" else number for number, each in numbered for host in each.hosts}


def circumstances(rollout: Rollout, plan: Plan) -> Circumstances:
    nodes, now = rollout.fleet.states, datetime.now(UTC)
    soaking = [name for name, work in rollout.progress.work("rack").items() if work.state == "soaking"]
    soaking = [name for name in soaking if name in plan.hosts]
    return Circumstances(
        gpu_nodes=len(rollout.gpu_nodes),
        subnet_managers=[host for host in rollout.site.group("subnet_managers") if host in plan.hosts],
        down=unavailable(rollout, nodes),
        busy=latest_ends(nodes, rollout.fleet.jobs),
        schedulers=scheduling(rollout),
        awaiting_gate={scope: _awaiting_gate(rollout, plan, scope) for scope in SCOPES},
        soaking=soaking,
        proven=proven_values(rollout, plan.id, soaking),
        fabric_last=wanted(rollout.site.fabric().get("sharp_state")) is False,
        opens=lambda names: timing.opening(rollout, names, now),
    )


def beyond_tags(rollout: Rollout, plan: Plan, scope: Scope) -> set[str]:
    """Hosts left half changed by a role that --tags now leaves out. No gate could judge them, so they wait."""
    unjudged = {name: work for name, work in rollout.progress.work(scope).items() if work.verdict != "passed"}
    waiting = {
        name
        for name, work in unjudged.items()
        for plan_id in work.plans
        if any(change.role not in plan.roles for change in rollout.stored_plan(plan_id).changes(name, scope))
    }
    return set(unjudged) if waiting and scope == "fabric" else waiting


def _awaiting_gate(rollout: Rollout, plan: Plan, scope: Scope) -> dict[str, set[Value]]:
    waiting = beyond_tags(rollout, plan, scope)
    return {
        name: values_under(rollout, name, scope, work.plans)
        for name, work in rollout.progress.work(scope).items()
        if work.verdict in ("changing", "tried", "restoring") and name in plan.hosts and name not in waiting
    }

"""From a survey to a plan, or to what is left of a saved one."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import get_args

from ...module_utils.core.errors import InputError
from ...module_utils.core.findings import EVERYTHING, Finding
from ...module_utils.core.values import suggestion
from ..hostnames import fold
from ..plaintext import counted
from ..preflight import rack_identity
from ..survey.results import Survey, changes_in, describe_inventory
from . import timing
from .context import Rollout, Stop
from .journal import Journal, operator
from .plan import FABRIC_ROLES, NODE_ROLES, HostPlan, Plan, Scope, identity, in_scope, scope_of
from .plan_text import by_reason
from .scheduler import NodeState
from .stages import Circumstances, arrange
from .staleness import differences

SCOPES: tuple[Scope, ...] = get_args(Scope)


def selected_roles(rollout: Rollout) -> list[str]:
    """The roles that --tags and --skip-tags leave."""
    run, skip = set(rollout.site.get("ansible_run_tags")), set(rollout.site.get("ansible_skip_tags"))
    return [role for role in (*FABRIC_ROLES, *NODE_ROLES) if run & {role, "all", "tagged"} and role not in skip]


def unavailable(rollout: Rollout, nodes: Mapping[str, NodeState], journal: Journal) -> set[str]:
    """GPU nodes that were down before this rollout came to them."""
    out_of_service = {host for host, node in nodes.items() if not node.in_service} - set(journal.drained())
    return out_of_service | (set(rollout.state.unreachable) & set(rollout.site.group("gpu_nodes")))


def fresh_plan(rollout: Rollout, survey: Survey, nodes: Mapping[str, NodeState], journal: Journal) -> Plan:
    roles, findings = selected_roles(rollout), survey.judged()
    hosts = _host_plans(survey, roles)
    plan = Plan(author=operator(), roles=roles, hosts=hosts, skipped=dict(survey.silent))
    _check_names(rollout)
    in_opensm = any(change.target == "sharp_enabled" for changes in survey.changes.values() for change in changes)
    if in_opensm and "sharp" in roles and "opensm" not in roles:
        raise InputError("SHARP is turned on or off in OpenSM, which the tags leave out. Use --tags opensm,sharp.")
    _hold_back_fleet_wide(rollout, plan)
    owed = {scope: journal.owed(scope) - _leave_unjudged(rollout, plan, journal, scope) for scope in SCOPES}
    now = datetime.now(UTC)
    circumstances = Circumstances(
        gpu_nodes=len(rollout.site.group("gpu_nodes")),
        subnet_managers=[host for host in rollout.site.group("subnet_managers") if host in hosts],
        down=unavailable(rollout, nodes, journal),
        busy={host for host, node in nodes.items() if node.busy},
        owed=owed,
        proven=journal.canary_passed,
        fabric_last=str(rollout.site.fabric().get("sharp_state")).lower() in ("disabled", "false"),
        opens=lambda names: timing.opening(rollout, names, now),
    )
    plan.stages = arrange(hosts, rollout.settings, circumstances)
    plan.known_findings = _known_findings(rollout, findings, journal)
    plan.findings = blockers(findings, plan, "firmware" in rollout.site.get("ansible_run_tags"))
    if not plan.findings and (faults := sum(finding.status == "fault" for finding in findings)):
        plan.notes.append(
            f"{counted(faults, 'fault')} found, which a rollout cannot mend. See `railwright drift --deep`."
        )
    if not roles:
        plan.notes.append(f"The tags leave none of the roles {', '.join((*FABRIC_ROLES, *NODE_ROLES))}.")
    return plan.seal()


def remainder(rollout: Rollout, saved: Plan, survey: Survey, journal: Journal) -> Plan:
    """What is left to do of a saved plan. Refuses one that no longer fits the cluster."""
    if saved.mode != "apply":
        raise InputError(f"{rollout.settings.plan} is the plan of a rollback. Run `railwright rollback` instead.")
    if not set(saved.hosts) & set(survey.hosts):
        raise InputError(f"Plan {saved.id} is for {fold(saved.hosts)}, and none of them is here. Check -i and --limit.")
    roles = [role for role in saved.roles if role in selected_roles(rollout)]
    if roles != saved.roles:
        raise InputError(f"Plan {saved.id} is applied whole. For only some roles, give --tags to `railwright plan`.")
    plan = replace(saved, hosts=_host_plans(survey, roles), stages=[], skipped={**saved.skipped, **survey.silent})
    _refuse_stale(saved, plan, journal)
    for stage in saved.stages:
        done = journal.touched(stage.scope, saved.id) - journal.owed(stage.scope)
        hosts = [host for host in stage.hosts if host in plan.hosts and host not in done]
        if stage.scope == "fleet" and not set(stage.hosts) <= set(survey.hosts):
            plan.notes = [*plan.notes, "The fleet-wide stage waits for a run without --limit."]
        elif hosts and not (stage.phase == "canary" and journal.canary_passed):
            plan.stages.append(replace(stage, hosts=hosts))
    fresh = blockers(survey.judged(), plan, False)
    plan.findings = saved.findings + [finding for finding in fresh if finding not in saved.findings]
    return plan


def blockers(findings: Sequence[Finding], plan: Plan, all_firmware: bool) -> list[Finding]:
    """The findings that forbid a plan. Asked for firmware alone, any fault there does."""
    changes = [change for stage in plan.stages for host in stage.hosts for change in plan.changes(host, stage.scope)]
    touched = {EVERYTHING, *(name for change in changes for name in (change.role, *change.enables))}
    return [
        replace(finding, blocks=finding.blocks or (EVERYTHING,))
        for finding in findings
        if touched & set(finding.blocks)
        or (all_firmware and finding.status == "fault" and finding.check.startswith("firmware."))
    ]


def _host_plans(survey: Survey, roles: Collection[str]) -> dict[str, HostPlan]:
    return {
        name: HostPlan(host.rack, [change for change in survey.changes[name] if change.role in roles])
        for name, host in survey.hosts.items()
        if name not in survey.silent
    }


def _refuse_stale(saved: Plan, now: Plan, journal: Journal) -> None:
    stale: dict[str, str] = {}
    for stage in saved.stages:
        racks = {saved.hosts[host].rack for host in stage.hosts} if stage.phase == "racks" else set()
        neighbours = [host for host, planned in saved.hosts.items() if planned.rack in racks]
        owed, unproved = journal.owed(stage.scope), journal.unproved(stage.scope)
        touched = journal.touched(stage.scope, saved.id)
        for host in {*stage.hosts, *neighbours} & set(now.hosts) - (touched - owed):
            planned, pending = saved.changes(host, stage.scope), now.changes(host, stage.scope)
            found = differences(planned, pending, begun=host in touched or host in unproved)
            if saved.hosts[host].rack != now.hosts[host].rack:
                found.insert(0, f"rack is now {now.hosts[host].rack}, but the plan saw {saved.hosts[host].rack}")
            if found:
                stale.setdefault(host, found[0] + f" (and {len(found) - 1} more)" * (len(found) > 1))
    if stale:
        raise stale_plan(saved, stale)


def stale_plan(plan: Plan, reasons: Mapping[str, str]) -> Stop:
    return Stop(
        "refused", "\n".join([f"Plan {plan.id} is stale. Make a new one.", *by_reason(dict(sorted(reasons.items())))])
    )


def _check_names(rollout: Rollout) -> None:
    """A misspelt rack would silently lose its window or its place."""
    settings = rollout.settings
    named = {"rack_order": settings.rack_order, "rack_windows": settings.rack_windows}
    gpu_nodes = rollout.site.group("gpu_nodes")
    problems = []
    if any(named.values()):
        racks = {rack_identity(str(host.rack)) for host in describe_inventory(rollout.task, gpu_nodes).values()}
        problems += [
            f"rollout_{variable}: no GPU node is in rack {rack}.{suggestion(rack, racks)}"
            for variable, names in named.items()
            for rack in names
            if rack_identity(rack) not in racks
        ]
    if isinstance(settings.canary, str) and settings.canary not in gpu_nodes:
        problems.append(f"rollout_canary: {settings.canary} is not a GPU node.{suggestion(settings.canary, gpu_nodes)}")
    if problems:
        raise InputError(*problems)


def _hold_back_fleet_wide(rollout: Rollout, plan: Plan) -> None:
    """Under --limit, change what must agree only if the nodes outside it already have the declared values."""
    if not rollout.state.witnesses:
        return
    results = rollout.task.results(rollout.site.host).get("__rollout_witnesses", {}).get("results", [])
    answers = [in_scope(changes_in(result), "fleet") for result in results if "findings" in result]
    if answers and not any(answers):
        return
    targets = sorted({change.target for host in plan.hosts for change in plan.changes(host, "fleet")})
    for host in plan.hosts.values():
        host.changes = [change for change in host.changes if not change.fleet_wide]
    if targets:
        plan.notes.append(
            f"{', '.join(targets)} must agree on all nodes, and is left for a run without --limit."
            " rollout_allow_disagreement: true changes it here alone."
        )


def _leave_unjudged(rollout: Rollout, plan: Plan, journal: Journal, scope: Scope) -> set[str]:
    """Hosts left half changed by a role that --tags now leaves out. No gate could judge them, so they wait."""
    opened = journal.open_changes(scope)
    unproved = {host: opened[host] for host in journal.unproved(scope) if host in opened}
    plans = rollout.plans(unproved.values())
    waiting = {
        host
        for host, entry in unproved.items()
        if any(change.role not in plan.roles for change in plans[entry.plan].changes(host, scope))
    }
    if waiting and scope == "fabric":
        waiting = set(unproved)
    for host in waiting & set(plan.hosts):
        plan.hosts[host].changes = [change for change in plan.hosts[host].changes if scope_of(change) != scope]
    return waiting


def _known_findings(rollout: Rollout, findings: Sequence[Finding], journal: Journal) -> list[str]:
    """What an interrupted change broke is not "already wrong": its hosts keep the list from before that change."""
    opened = {host: entry for scope in SCOPES for host, entry in journal.open_changes(scope).items()}
    of_fabric = next(iter(journal.open_changes("fabric").values()), None)
    gpu_nodes = set(rollout.site.group("gpu_nodes"))

    def baseline(host: str | None) -> str | None:
        # The fabric's findings name a switch, or no host at all.
        entry = opened.get(host or "") or (None if host in gpu_nodes else of_fabric)
        return entry.plan if entry else None

    known = {identity(each) for each in findings if each.status not in ("ok", "advice") and not baseline(each.host)}
    for plan_id, then in rollout.plans(opened.values()).items():
        known |= {key for key in then.known_findings if baseline(json.loads(key)[0]) == plan_id}
    return sorted(known)

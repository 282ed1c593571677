"""The plan of a rollback: a journal's changes, last first."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ...module_utils.core.errors import InputError
from ...module_utils.core.values import natural_order
from ..hostnames import fold
from ..preflight import rack_identity
from ..survey.results import Survey
from .context import Rollout
from .journal import Journal, operator
from .plan import HostPlan, Phase, Plan, Scope, Stage
from .planning import SCOPES
from .stages import rack_title, sized


def journal_to_undo(rollout: Rollout) -> Journal:
    wanted = rollout.settings.rollback_id
    journal = rollout.store.journal(wanted) if wanted else rollout.store.current()
    if journal is None:
        raise InputError(f"No rollout is recorded in {rollout.store.directory}. Check -i and rollout_state_dir.")
    return journal


def undo_plan(rollout: Rollout, survey: Survey, journal: Journal) -> Plan:
    chosen = _chosen_hosts(rollout, survey)
    due = {scope: (set(journal.backups(scope)) | journal.owed(scope)) & chosen for scope in SCOPES}
    whole_fleet = set(journal.backups("fleet")) <= chosen
    if rollout.settings.rollback_racks or any(set(journal.backups(scope)) - chosen for scope in SCOPES):
        due["fabric"] = set()
    involved = set().union(*due.values())
    _refuse_if_built_upon(rollout, journal, involved)

    plan = Plan(
        author=operator(), mode="rollback", skipped={h: why for h, why in survey.silent.items() if h in involved}
    )
    plan.hosts = {host: HostPlan(survey.hosts[host].rack) for host in sorted(involved - set(survey.silent))}
    _add_reversed_changes(rollout, journal, plan, due)
    reachable = {scope: sorted(hosts & set(plan.hosts), key=natural_order) for scope, hosts in due.items()}
    # For only some nodes, the fleet-wide settings are undone with the rest, while the rack is drained.
    fleet, racks = (
        (reachable["fleet"], reachable["rack"]) if whole_fleet else ([], reachable["rack"] + reachable["fleet"])
    )
    stages = [Stage("fleet-wide settings", "fleet", fleet)] if fleet else []
    stages += [
        Stage(rack_title(hosts, plan.hosts), "racks", hosts) for hosts in _racks_last_first(journal, plan, racks)
    ]
    if reachable["fabric"]:
        phase = _fabric_phase(journal)
        stages.insert(0 if phase == "fabric_first" else len(stages), Stage("fabric", phase, reachable["fabric"]))
    plan.stages = [sized(stage, plan.hosts, rollout.settings) for stage in stages]
    plan.notes = _what_stays(rollout, journal, plan, due, whole_fleet)
    return plan.seal()


def _chosen_hosts(rollout: Rollout, survey: Survey) -> set[str]:
    racks = {rack_identity(rack) for rack in rollout.settings.rollback_racks}
    of_host = {name: rack_identity(host.rack or "") for name, host in survey.hosts.items()}
    if missing := racks - set(of_host.values()):
        raise InputError(f"No GPU node is in rack {', '.join(sorted(missing))}. Check the name, and --limit.")
    return {name for name, rack in of_host.items() if not racks or rack in racks}


def _refuse_if_built_upon(rollout: Rollout, journal: Journal, hosts: Collection[str]) -> None:
    for later in (rollout.store.journal(name) for name in reversed(rollout.store.ids()) if name > journal.id):
        if both := {host for scope in SCOPES for host in later.backups(scope) if host in hosts}:
            raise InputError(f"Rollout {later.id} has changed {fold(both)} since. Roll that one back first.")


def _add_reversed_changes(rollout: Rollout, journal: Journal, plan: Plan, due: dict[Scope, set[str]]) -> None:
    plans: dict[str, Plan] = {}
    for scope in SCOPES:
        for host, entries in journal.backups(scope).items():
            for entry in entries if host in due[scope] and host in plan.hosts else ():
                if entry.plan not in plans:
                    plans[entry.plan] = rollout.store.plan(journal, entry.plan)
                made = plans[entry.plan].changes(host, scope)
                plan.hosts[host].changes += [replace(each, before=each.after, after=each.before) for each in made]


def _racks_last_first(journal: Journal, plan: Plan, hosts: Collection[str]) -> list[list[str]]:
    changed = [host for entry in journal.entries if entry.scope == "rack" for host in entry.hosts if host in hosts]
    order = dict.fromkeys(plan.hosts[host].rack for host in [*changed, *hosts])
    return [
        sorted({host for host in hosts if plan.hosts[host].rack == rack}, key=natural_order) for rack in reversed(order)
    ]


def _fabric_phase(journal: Journal) -> Phase:
    """The fabric is undone first only if it was changed last."""
    scopes = [entry.scope for entry in journal.entries if entry.event == "changing"]
    return "fabric_first" if "fleet" in scopes and scopes[-1] == "fabric" else "fabric_last"


def _what_stays(
    rollout: Rollout, journal: Journal, plan: Plan, due: dict[Scope, set[str]], whole_fleet: bool
) -> list[str]:
    notes = []
    if plan.stages:
        notes.append(
            "The inventory still declares the new settings. Change it too, or the next run applies them again."
        )
    if journal.backups("fabric") and not due["fabric"]:
        notes.append("The subnet managers' changes serve every rack, and are undone only with the whole rollout.")
    if booted := [host for host in plan.hosts if any(each.impact == "reboot" for each in plan.changes(host, "rack"))]:
        notes.append(f"A reboot cannot be undone. Of {fold(booted)}, those rebooted since stay drained for another.")
    if due["fleet"] and not whole_fleet and not rollout.settings.allow_disagreement:
        notes.append(
            f"{fold(due['fleet'])} will differ from the other nodes in settings that a job's ranks must share, and"
            " stay drained. rollout_allow_disagreement: true resumes them."
        )
    if not plan.stages and not rollout.settings.rollback_id and len(ids := rollout.store.ids()) > 1:
        notes.append(f"To undo the rollout before this one, name it: {ids[-2]}.")
    return notes

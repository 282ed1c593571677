"""Which subnet manager will be master after a fabric stage, and so where sharp_am will run.

A host's own reading cannot tell: starting a stopped OpenSM, or changing a priority, moves the role to another host.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ....module_utils.core.assessment import Change
from ....module_utils.opensm import conf
from ....module_utils.opensm.log import MASTER, STANDBY
from ....module_utils.opensm.observe import STOPPED
from ....module_utils.sharp.service import UNIT
from ...subjects.surveyed import facts_about
from ...survey.results import Survey

ROLE_OF_MANAGER = "subnet manager's role"
Changes = dict[str, list[Change]]


def master_of(survey: Survey) -> str | None:
    return next((name for name, facts in facts_about("opensm", survey.hosts).items() if facts["state"] == MASTER), None)


def pending_changes(survey: Survey, roles: Collection[str]) -> Changes:
    """What these roles would change on each host that answered, with what follows from that."""
    changes = {
        name: [change for change in survey.changes[name] if change.role in roles]
        for name in survey.hosts
        if name not in survey.silent
    }
    wants_sharp = "sharp" in roles and any(facts["enabled"] for facts in facts_about("sharp", survey.hosts).values())
    return with_failover(survey, changes, places_sharp=wants_sharp)


def with_failover(survey: Survey, changes: Changes, *, places_sharp: bool) -> Changes:
    old, new = master_of(survey), master_after(survey, changes)
    if new is None or new == old:
        return changes
    moved = dict(changes)
    for name, facts in facts_about("opensm", survey.hosts).items():
        moved[name] = list(changes.get(name, ()))
        if name in (old, new):
            role = MASTER if name == new else STANDBY
            moved[name].append(Change("opensm", ROLE_OF_MANAGER, facts["state"], role, "jobs"))
        if places_sharp:
            moved[name] = [change for change in moved[name] if change.target != UNIT]
            moved[name] += sharp_move(survey, name, should_run=name == new)
    return moved


def sharp_move(survey: Survey, host: str, *, should_run: bool) -> list[Change]:
    states, runs = ("stopped", "running"), bool(survey.hosts[host].facts.get("sharp", {}).get("running"))
    return [Change("sharp", UNIT, states[runs], states[should_run], "jobs")] * (runs != should_run)


def master_after(survey: Survey, changes: Mapping[str, Sequence[Change]]) -> str | None:
    """The higher priority wins, then the lower GUID. A master that keeps running may hold a higher priority as such."""
    managers = facts_about("opensm", survey.hosts)
    loading = {name for name in managers if any(change.target == "OpenSM" for change in changes.get(name, ()))}
    if not loading:
        return master_of(survey)

    def rank(name: str) -> tuple[int, int]:
        facts, own = managers[name], {change.target: change.after for change in changes.get(name, ())}
        priority = (conf.number(own["sm_priority"]) or 0) if "sm_priority" in own else facts["priority"]
        stays_master = facts["state"] == MASTER and own.get("OpenSM") != "restarted"
        lowest_guid = min((int(guid, 16) for guid in facts["port_guids"]), default=2**64)
        return max(priority, facts["master_priority"] if stays_master else 0), -lowest_guid

    return max((name for name in managers if name in loading or managers[name]["state"] != STOPPED), key=rank)


def failover_notes(survey: Survey, changes: Mapping[str, Sequence[Change]]) -> list[str]:
    managers: Mapping[str, Any] = facts_about("opensm", survey.hosts)
    master = master_after(survey, changes)
    restarts = master and any((each.target, each.after) == ("OpenSM", "restarted") for each in changes.get(master, ()))
    return [
        f"If {name} takes over while {master} restarts, master_sm_priority keeps it master, with sharp_am."
        for name, facts in managers.items()
        if restarts and master and name != master and facts["master_priority"] > managers[master]["priority"]
    ]

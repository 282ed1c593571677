"""The order of a rollout: the fabric, a canary, its rack, the other racks, then what all nodes must share."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils.core.errors import InputError
from ...module_utils.core.values import natural_order
from ..hostnames import fold
from ..preflight import rack_identity
from .plan import HostPlan, Phase, Plan, Scope, Stage, in_scope
from .settings import Settings

BENCHMARK_SECONDS = 600
# The controller works through hosts a few at a time, which shows in a stage as large as the fleet.
SECONDS_A_HOST = 1


@dataclass
class Circumstances:
    """What the order depends on, besides the changes and the settings."""

    gpu_nodes: int
    subnet_managers: Sequence[str] = ()
    # Nodes that are unreachable, or out of service by someone else's doing.
    down: Collection[str] = ()
    busy: Collection[str] = ()
    # Hosts with which an interrupted run had not finished.
    owed: Mapping[Scope, Collection[str]] = field(default_factory=dict)
    # Whether a rack has already passed in this rollout, which makes a canary needless.
    proven: bool = False
    # Nodes must stop asking for SHARP before the fabric stops offering it.
    fabric_last: bool = False
    # When these hosts' window next opens.
    opens: Callable[[Sequence[str]], float] = lambda hosts: 0


def budget(settings: Settings, gpu_nodes: int, largest_stage: int) -> int:
    """How many nodes may be out of service at once. Undeclared, it is one stage and a tenth of the cluster."""
    if settings.max_unavailable:
        return settings.max_unavailable.of(gpu_nodes)
    return largest_stage + max(2, math.ceil(gpu_nodes / 10))


def arrange(hosts: Mapping[str, HostPlan], settings: Settings, now: Circumstances) -> list[Stage]:
    def members(scope: Scope) -> list[str]:
        owed = now.owed.get(scope, ())
        return sorted(
            (name for name in hosts if in_scope(hosts[name].changes, scope) or name in owed), key=natural_order
        )

    def stage(name: str, phase: Phase, names: Sequence[str]) -> Stage:
        return sized(Stage(name, phase, list(names)), hosts, settings)

    stages = []
    groups = group_racks(members("rack"), hosts, settings, now)
    if groups and (canary := _canary(groups[0], settings, now)):
        stages.append(stage(f"canary {canary}", "canary", [canary]))
    stages += [stage(rack_title(group, hosts), "racks", group) for group in groups]
    if fleet := members("fleet"):
        stages.append(stage("fleet-wide settings", "fleet", fleet))
    if members("fabric"):
        # Every manager takes part, since mastership may move to one that has nothing to change.
        last = now.fabric_last and bool(fleet)
        fabric = stage("fabric", "fabric_last" if last else "fabric_first", now.subnet_managers)
        stages.insert(len(stages) if last else 0, fabric)
    return stages


def sized(stage: Stage, hosts: Mapping[str, HostPlan], settings: Settings) -> Stage:
    """Fill in whether a stage drains its nodes, and how long it should take."""
    impacts = {change.impact for name in stage.hosts for change in in_scope(hosts[name].changes, stage.scope)}
    if stage.scope == "fabric":
        stage.seconds = settings.fabric_duration
        return stage
    benchmarks = settings.gate_benchmarks and stage.scope == "rack"
    wanted = settings.drain == "always" or stage.scope == "fleet" or benchmarks or impacts != {"none"}
    stage.drains = wanted and settings.scheduler != "none"
    stage.seconds = max(settings.stage_duration, SECONDS_A_HOST * len(stage.hosts)) + BENCHMARK_SECONDS * benchmarks
    stage.seconds += settings.reboot_timeout if settings.allow_reboot and "reboot" in impacts else 0
    return stage


def rack_title(names: Sequence[str], hosts: Mapping[str, HostPlan]) -> str:
    racks = list(dict.fromkeys(str(hosts[name].rack) for name in names))
    return f"rack{'s' * (len(racks) > 1)} {', '.join(racks)}"


def group_racks(
    names: Sequence[str], hosts: Mapping[str, HostPlan], settings: Settings, now: Circumstances
) -> list[list[str]]:
    """The nodes of each rack stage, in order. Until a rack has passed, the first goes alone."""
    racks: dict[str, list[str]] = {}
    for name in names:
        racks.setdefault(rack_identity(str(hosts[name].rack)), []).append(name)
    stated = {rack_identity(rack): place for place, rack in enumerate(settings.rack_order)}
    owed, opens = now.owed.get("rack", ()), {rack: now.opens(members) for rack, members in racks.items()}

    def precedence(rack: str) -> tuple[Any, ...]:
        unfinished = any(name in owed for name in racks[rack])
        has_canary = not now.proven and settings.canary in racks[rack]
        return not unfinished, not has_canary, stated.get(rack, len(stated)), opens[rack], natural_order(rack)

    largest = max(map(len, racks.values()), default=0)
    limit = budget(settings, now.gpu_nodes, largest * settings.parallel_racks)
    if largest > limit:
        raise InputError(
            f"rollout_max_unavailable: allows {limit} nodes, but one rack has {largest} to change. Raise it, or take"
            " part of the rack at a time with --limit."
        )
    groups: list[list[str]] = []
    for rack in sorted(racks, key=precedence):
        last = groups[-1] if len(groups) > 1 or (groups and now.proven) else []
        together = {name for each in (*last, rack) for name in racks[each]}
        if (
            0 < len(last) < settings.parallel_racks
            and opens[last[0]] == opens[rack]
            and len(together | {*now.down}) <= limit
        ):
            last.append(rack)
        else:
            groups.append([rack])
    return [[name for rack in group for name in racks[rack]] for group in groups]


def _canary(first_rack: Sequence[str], settings: Settings, now: Circumstances) -> str | None:
    if not settings.canary or now.proven or len(first_rack) < 2:
        return None
    unfinished = [name for name in first_rack if name in now.owed.get("rack", ())]
    if len(unfinished) > 1:
        return None
    # A node in service proves the most, and an idle one is drained at once.
    return min(unfinished or first_rack, key=lambda name: (name != settings.canary, name in now.down, name in now.busy))


def over_budget(settings: Settings, plan: Plan, stage: Stage, down: Collection[str], gpu_nodes: int) -> str | None:
    """Why this stage would leave too few nodes in service, if it would. Undoing is never held up for that."""
    if stage.scope != "rack" or plan.mode == "rollback":
        return None
    largest = max(len(each.hosts) for each in plan.stages if each.scope == "rack")
    limit, out = budget(settings, gpu_nodes, largest), {*down, *stage.hosts}
    if len(out) <= limit:
        return None
    return (
        f"{stage.name} would leave {len(out)} nodes out of service, and rollout_max_unavailable allows {limit}."
        f" Already down: {fold(down)}. Bring some back, or raise it."
    )

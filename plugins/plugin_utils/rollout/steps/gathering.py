"""With rollout_take: node, each stage is made of the nodes that have fallen free by then."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...inventory.hostnames import fold
from ...schedulers.scheduler import NodeState, latest_ends, require_known
from ..context import Rollout, Stop
from ..planning.canaries import Canaries, proven_values, values_of, values_under
from ..planning.circumstances import scheduling, unavailable
from ..planning.guards import needs_window, require_budget
from ..planning.stages import budget, largest_wave, rack_title, sized
from ..planning.waves import Pool, to_have_drained
from ..store.plan import Stage
from ..windows import timing
from ..windows.schedule import spoken
from .draining import LONGEST_POLL, drain_nodes, require_still_drained
from .releasing import release

# Each is one more nested include, which slows every later task.
MOST_WAVES = 40


def gather(rollout: Rollout) -> None:
    """Wait until some nodes are drained and idle, and put them into the plan as its next stage."""
    state, timeout = rollout.state, rollout.settings.drain_timeout
    racks = [stage for stage in rollout.plan.stages if stage.by_node]
    state.wave, state.has_nodes_left = [], False
    if state.waves == MOST_WAVES:
        raise Stop("paused", f"One run takes nodes {MOST_WAVES} times. Run again, or use --wait.", temporary=True)
    state.is_gathering = True
    deadline, pause, announced = time.monotonic() + timeout, 1.0, list[str]()
    while True:
        wave, awaited = _look(rollout, racks)
        if wave:
            _add_stage(rollout, wave)
            return
        left = deadline - time.monotonic()
        if left <= 0:
            unchanged = fold(host for stage in racks for host in stage.hosts)
            message = f"No node has fallen free in {spoken(timeout)}, so {unchanged} are left. Run again later"
            raise Stop("paused", f"{message}, or raise rollout_drain_timeout.", temporary=True)
        if awaited != announced:
            rollout.task.say(f"waiting up to {spoken(left)} for jobs on {fold(awaited)}")
        rollout.scheduler.evict(awaited)
        time.sleep(min(pause, left))
        announced, pause = awaited, min(pause * 1.5, LONGEST_POLL)


def _look(rollout: Rollout, racks: Sequence[Stage]) -> tuple[list[str], list[str]]:
    """Drain the nodes that are the best to have, and resume the others. Returns the wave, and the nodes awaited."""
    scheduler, left = rollout.scheduler, [host for stage in racks for host in stage.hosts]
    listing = scheduler.listing(left, "jobs", jobs=True)
    nodes = {**scheduler.states(set(rollout.gpu_nodes) - set(left), jobs=False), **listing.nodes}
    require_known(nodes, left)
    ours, down = rollout.progress.drained.intersection(left), unavailable(rollout, nodes)
    # An earlier run may have died between its journal and the scheduler.
    own = {host: nodes[host] for host in ours.intersection(rollout.state.gathered)}
    require_still_drained(rollout, own, "no more nodes are taken")
    spare = _time_to_spare(rollout, racks, nodes)
    pool = Pool(
        nodes=[host for host in left if host in spare and not nodes[host].starting],
        busy={host: end - time.time() for host, end in latest_ends(listing.nodes, listing.jobs).items()},
        spare=spare,
        drained=ours,
        down={host for host in down.intersection(left) if not scheduler.is_open(host, nodes[host])},
    )
    settings, size = rollout.settings, largest_wave(rollout.settings, rollout.plan)
    room = budget(settings, len(nodes), size) - len(down)
    if room < 1:  # Only nodes that are out of service already can go on.
        pool = pool._replace(
            nodes=[host for host in pool.free if not needs_window(rollout, _stage_of(rollout, [host]), nodes)]
        )
        for stage in racks if not pool.nodes else ():
            require_budget(rollout, stage, nodes)
        room = len(pool.nodes)
    pool = _for_the_canary(rollout, pool)
    wave = _next_wave(rollout, pool, min(size, room))
    wanted = sorted(to_have_drained(pool, wave, room))
    if ours.difference(wanted):
        release(rollout, wanted)
    if new := [host for host in wanted if host not in ours or host not in rollout.state.gathered]:
        drain_nodes(rollout, new, nodes)
    rollout.state.gathered = wanted
    if new and wave:  # A job may have started since the look.
        wave = [host for host, node in scheduler.states(wave).items() if not node.busy]
    return [host for host in left if host in wave], [host for host in wanted if host in pool.busy]


def _time_to_spare(rollout: Rollout, racks: Sequence[Stage], nodes: Mapping[str, NodeState]) -> dict[str, float]:
    """By node whose window has room, or that only awaits its gate. The largest wave must fit."""
    begun = rollout.progress.unfinished("rack").intersection(host for stage in racks for host in stage.hosts)
    to_judge = {host: math.inf for host in begun if not needs_window(rollout, _stage_of(rollout, [host]), nodes)}
    largest = _stage_of(
        rollout, [host for stage in racks for host in stage.hosts][: largest_wave(rollout.settings, rollout.plan)]
    )
    seconds = max(stage.seconds for stage in (largest, *racks))
    try:
        return {**timing.spare_in_any(rollout, [replace(stage, seconds=seconds) for stage in racks]), **to_judge}
    except Stop:
        if not to_judge:
            raise
        return to_judge


def _values(rollout: Rollout, hosts: Sequence[str]) -> Canaries:
    plan, work = rollout.plan, rollout.progress.work("rack")
    values = {
        host: values_of(plan.changes(host, "rack"))
        or values_under(rollout, host, "rack", work[host].plans if host in work else ())
        for host in hosts
    }
    return Canaries(values, proven_values(rollout, plan.id, ()))


def _for_the_canary(rollout: Rollout, pool: Pool) -> Pool:
    """A canary that the site has named goes first, so until it has passed no other node is worth draining."""
    named = rollout.settings.canary
    left = [host for stage in rollout.plan.stages if stage.by_node for host in stage.hosts]
    if isinstance(named, str) and named in left and _values(rollout, [named]).unproven([named]):
        first = {named, *rollout.progress.unfinished("rack")}
        return pool._replace(nodes=[host for host in pool.nodes if host in first])
    return pool


def _next_wave(rollout: Rollout, pool: Pool, size: int) -> list[str]:
    """Free nodes under one scheduler. A new value goes to one node first, or without canaries to one rack."""
    plan, begun = rollout.plan, rollout.progress.unfinished("rack")
    canaries = _values(rollout, pool.nodes)
    # Those that an earlier run left are judged before any other node gets their values.
    waiting = [host for host in pool.nodes if host in begun]
    free = [host for host in pool.free if host in begun or not waiting]
    # A node in service proves the most.
    free.sort(key=lambda host: host in pool.down and bool(canaries.unproven([host])))
    free = [host for host in free if host in rollout.scheduler.of(free[0]).hosts]
    if free and canaries.unproven(free[:1]):
        rack = [host for host in free if plan.hosts[host].rack == plan.hosts[free[0]].rack]
        return free[:1] if rollout.settings.canary else rack[:size]
    return [host for host in free if not canaries.unproven([host])][:size]


def _stage_of(rollout: Rollout, hosts: Sequence[str]) -> Stage:
    plan = rollout.plan
    stage = Stage(f"{fold(hosts)} of {rack_title(hosts, plan.hosts)}", "racks", list(hosts))
    return sized(stage, plan.hosts, rollout.settings, scheduling(rollout))


def _add_stage(rollout: Rollout, wave: list[str]) -> None:
    plan, state = rollout.plan, rollout.state
    for stage in (stage for stage in plan.stages if stage.by_node):
        stage.hosts = [host for host in stage.hosts if host not in wave]
    plan.stages = [stage for stage in plan.stages if stage.hosts]
    plan.stages.insert(state.stage + 1, _stage_of(rollout, wave))
    rollout.follow(plan)
    state.has_nodes_left = any(stage.by_node for stage in plan.stages)
    state.wave, state.waves, state.is_gathering = wave, state.waves + 1, False

"""What a rollout's rack stages cost a full cluster, in each mode. The method is in docs/busy-clusters.md.

python benchmarks/busy_cluster.py --seeds 3
"""

import argparse
import math
import random
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.planning.stages import spare_nodes
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.planning.timetable import Work, lay_out
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.planning.waves import Pool, to_have_drained

HOUR, DAY = 3600, 86400
# The clock's step, which is also how long a stage takes: the default rollout_stage_duration.
STEP = 300
RACK, GPUS, FULL, WAITING_JOBS = 18, 8, 0.95, 100
SIZES = (1, 1, 1, 1, 2, 2, 4, 4, 8, 16, 32)
# The rollout is started this long before its first window, and given up after the last day.
WARM_UP, NOTICE, LAST_DAY = 3 * DAY, DAY, 60


class Job(NamedTuple):
    size: int
    limit: int
    runs: int


class Mode(NamedTuple):
    take: str
    reserve: bool
    # Of each day. A whole day is `always`.
    window: int


class Result(NamedTuple):
    idle_gpu_hours: float
    days: int
    nodes_left: int
    # The share of nodes with a job, on the day before the rollout.
    fullness: float


@dataclass
class Node:
    ends: int = 0
    limit: int = 0
    reserved: tuple[float, float] | None = None


class Cluster:
    """A queue that never empties. Jobs start in order wherever they fit, on the lowest free nodes."""

    def __init__(self, nodes: int, seed: int) -> None:
        self.nodes = {f"n{number:05}": Node() for number in range(nodes)}
        self.dice, self.now = random.Random(seed), 0
        self.queue = [self._job() for _ in range(WAITING_JOBS)]
        self.drained: set[str] = set()

    def busy(self) -> dict[str, float]:
        return {name: node.limit - self.now for name, node in self.nodes.items() if node.ends > self.now}

    def schedule(self) -> int:
        """Returns how many nodes then idle for the rollout's sake."""
        free = [name for name, node in self.nodes.items() if node.ends <= self.now]
        gaps = {name: self._gap(self.nodes[name]) for name in free if name not in self.drained}
        unhindered = sum(name not in self.drained and self._gap(node) >= DAY for name, node in self.nodes.items())
        # Of the nodes that the rollout leaves alone, a twentieth stay free, chosen by chance.
        open_nodes = [name for name, gap in gaps.items() if gap >= DAY]
        taken = self.dice.sample(open_nodes, max(0, len(open_nodes) - round(unhindered * (1 - FULL))))
        open_nodes, gaps = sorted(taken), {name: gap for name, gap in gaps.items() if gap < DAY}
        for place, job in enumerate(self.queue):
            fitting = [name for name, gap in gaps.items() if job.limit <= gap] + open_nodes
            if len(fitting) >= job.size:
                for name in fitting[: job.size]:
                    self.nodes[name].ends, self.nodes[name].limit = self.now + job.runs, self.now + job.limit
                open_nodes = [name for name in open_nodes if self.nodes[name].ends <= self.now]
                gaps = {name: gap for name, gap in gaps.items() if self.nodes[name].ends <= self.now}
                self.queue[place] = self._job()
        return len(self.drained.intersection(free)) + len(gaps)

    def _gap(self, node: Node) -> float:
        return node.reserved[0] - self.now if node.reserved and node.reserved[1] > self.now else math.inf

    def _job(self) -> Job:
        limit = self.dice.randint(1, 24) * HOUR
        return Job(self.dice.choice(SIZES), limit, round(limit * self.dice.uniform(0.3, 1)))


class Rollout:
    """As `railwright apply --wait`, with the default budget and a rollout_drain_timeout longer than any job."""

    def __init__(self, cluster: Cluster, mode: Mode) -> None:
        self.cluster, self.mode, self.left = cluster, mode, list(cluster.nodes)
        self.budget = RACK + spare_nodes(len(self.left))
        self.changing: list[str] = []
        self.has_canary = self.was_open = False
        self.first_window = cluster.now + NOTICE
        self._reserve()

    def window(self, since: float) -> tuple[float, float]:
        since = max(since, self.first_window)
        if self.mode.window == DAY:
            return since, math.inf
        opens = since - since % DAY
        opens += DAY * (since + 2 * STEP > opens + self.mode.window)
        return max(since, opens), opens + self.mode.window

    def step(self) -> None:
        cluster = self.cluster
        for name in self.changing:
            self.left.remove(name)
            cluster.nodes[name].reserved = None
        opens, closes = self.window(cluster.now)
        is_open, self.changing, wanted = opens <= cluster.now, [], list[str]()
        if is_open and self.left:
            wanted = self._take(closes - cluster.now - 2 * STEP)
        begun = [
            name for name in self.left if (span := cluster.nodes[name].reserved) and span[0] <= cluster.now < span[1]
        ]
        if (self.was_open and not is_open) or len(begun) > self.budget:
            self._reserve()
        cluster.drained, self.was_open = set(wanted), is_open
        self.has_canary |= bool(self.changing)

    def _take(self, spare: float) -> list[str]:
        """Returns the nodes to have drained."""
        busy = self.cluster.busy()
        if self.mode.take == "rack":
            rack = self.left[:RACK]
            self.changing = [] if any(name in busy for name in rack) else rack
            return rack
        pool = Pool(self.left, busy, dict.fromkeys(self.left, spare), self.cluster.drained)
        self.changing = pool.free[: RACK if self.has_canary else 1]
        return to_have_drained(pool, self.changing, self.budget)

    def _reserve(self) -> None:
        if not self.mode.reserve:
            return
        cluster, work = self.cluster, list(self._work())
        for stage, slot in zip(work, lay_out(work, cluster.now, self.budget, HOUR), strict=True):
            for name in stage.nodes:
                cluster.nodes[name].reserved = slot

    def _work(self) -> Iterator[Work]:
        busy = self.cluster.busy() if self.mode.take == "rack" else {}
        for first in range(0, len(self.left), RACK):
            nodes = self.left[first : first + RACK]
            yield Work(nodes, STEP, self.window, self.cluster.now + max(busy.get(name, 0) for name in nodes))


def simulate(mode: Mode, nodes: int, seed: int) -> Result:
    cluster, shares = Cluster(nodes, seed), []
    while cluster.now < WARM_UP:
        cluster.schedule()
        shares.append(len(cluster.busy()) / nodes)
        cluster.now += STEP
    rollout, idle = Rollout(cluster, mode), 0
    while rollout.left and cluster.now < rollout.first_window + LAST_DAY * DAY:
        rollout.step()
        idle += cluster.schedule()
        cluster.now += STEP
    days = math.ceil((cluster.now - rollout.first_window) / DAY)
    return Result(idle * GPUS * STEP / HOUR, days, len(rollout.left), statistics.mean(shares[-DAY // STEP :]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, default=1250)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    print("| Window | `rollout_take` | `rollout_reserve` | Idle GPU-hours | Days | Nodes left | Full before |")
    for window in (6 * HOUR, DAY):
        for mode in (Mode(take, reserve, window) for take in ("rack", "node") for reserve in (False, True)):
            results = [simulate(mode, options.nodes, seed) for seed in range(1, options.seeds + 1)]
            idle, days, left, fullness = map(statistics.median, zip(*results, strict=True))
            name = "always" if window == DAY else "6 h a day"
            print(
                f"| {name} | {mode.take} | {mode.reserve} | {idle:,.0f} | {days} | {left} | {fullness:.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()

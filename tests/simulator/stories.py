"""Stories made by machine: seeded sequences of commands and troubles, and a kill at every write."""

import functools
import random
from collections import Counter

from tests.simulator import troubles
from tests.simulator.cluster import Cluster
from tests.simulator.hosts import REGISTER, STATE
from tests.simulator.rules import BrokenRule

SHAPES = ((2, 1), (2, 1), (2, 2), (1, 1, 1), (3, 1), (2, 1, 2))
VARIANTS = (
    {"rollout_soak": "10m"},
    {"rollout_soak": "10m"},
    {"rollout_canary": False},
    {"rollout_parallel_racks": 2},
    {"rollout_gate_commands": ["site-check"]},
    {"rollout_gate_benchmarks": True},
    {"nccl_env": {"NCCL_PROTO": "LL"}},
)
FOR_BUSY_CLUSTERS = (
    {"rollout_take": "node"},
    {"rollout_take": "node", "rollout_max_unavailable": 2},
    {"rollout_take": "node", "rollout_reserve": True},
    {"rollout_take": "node", "rollout_reserve": True, "rollout_fabric_drain": True},
    {"rollout_reserve": True},
    {"rollout_fabric_drain": True},
)
# Moments that are few among a run's ticks, and matter most. By whether the run is a rollback.
NARROW_MOMENTS = {
    False: [f"after journal: {stage}" for stage in ("rack r1: changing", "rack r1: passed", "fleet-wide canary")]
    + [f"after journal: fleet-wide settings: {event}" for event in ("draining", "changing", "passed")],
    True: [f"after journal: {stage}: restoring" for stage in ("fleet-wide settings", "rack r1", "fabric")],
}
# About how many ticks a whole rollout has for each host.
TICKS_A_HOST = 60


def sequence(seed, busy=False):
    """Raises BrokenRule, with the story as a note. Returns what it had in it."""
    dice = random.Random(seed)
    variables = {key: value for each in dice.sample(VARIANTS, dice.randint(0, 2)) for key, value in each.items()}
    variables |= dice.choice(FOR_BUSY_CLUSTERS) if busy else {}
    needs_reboot = dice.random() < 0.05
    with Cluster(dice.choice(SHAPES), needs_reboot, rollout_allow_reboot=needs_reboot, **variables) as cluster:
        story = _Story(cluster, dice)
        try:
            for _ in range(dice.randint(2, 4)):
                for _ in range(dice.randint(0, 3) if busy else 0):
                    story.happen(troubles.job_with_a_limit)
                story.command()
                for trouble in _some(dice, troubles.BETWEEN_COMMANDS, dice.choice([0, 1, 1, 2])):
                    story.happen(trouble)
            story.finish()
        except BrokenRule as broken:
            broken.add_note("\n".join([f"Seed {seed}: {list(cluster.nodes)} {variables}", *cluster.trace]))
            raise
    return story.counts


def _some(dice, weights, count):
    return dice.choices(list(weights), list(weights.values()), k=count)


class _Story:
    def __init__(self, cluster, dice):
        self.cluster, self.dice, self.counts = cluster, dice, Counter()
        # By state folder, whether the job in hand there is a rollback.
        self.undoing, self.plan = {}, None

    def happen(self, trouble):
        self.cluster.trace.append(f"! {trouble.__name__}")
        self.counts[trouble.__name__] += 1
        trouble(self.cluster, self.dice)

    def command(self):
        cluster, dice = self.cluster, self.dice
        undoes = bool(cluster.rules.written) and dice.random() < 0.45
        way = dice.choice(["railwright", "playbook", "playbook", "file"])
        if way == "file" and not undoes and (self.plan is None or dice.random() < 0.2):
            self.plan = cluster.folder / "plan.json"
            self.plan.unlink(missing_ok=True)
            cluster.railwright("plan", "-o", self.plan)
            self.plan = self.plan if self.plan.exists() else None
        narrow = [*NARROW_MOMENTS[undoes], *["sleep"] * 6 * ("rollout_soak" in cluster.variables)]
        for trouble in _some(dice, troubles.DURING_A_COMMAND, dice.choice([0, 1, 1, 2, 2, 3])):
            moment = dice.randint(1, dice.choice([20, 40, TICKS_A_HOST]) * len(cluster.hosts))
            moment = dice.choice(narrow) if dice.random() < 0.4 else moment
            cluster.at(moment, functools.partial(self.happen, trouble), in_a_write=trouble is troubles.kill)
        limit = dice.sample(list(cluster.hosts), dice.randint(1, len(cluster.hosts) - 1)) * (dice.random() < 0.15)
        self.counts.update(["rollback" if undoes else "apply", *["--limit"] * bool(limit)])
        self.undoing[cluster.state_folder] = undoes
        if way == "playbook":
            ending = cluster.playbook("rollback" if undoes else "site", limit=limit or None)
        else:
            words = ["rollback"] if undoes else ["apply", self.plan] if way == "file" and self.plan else ["apply"]
            words += ["--rack", dice.choice(["r1", "r2"])] * (undoes and dice.random() < 0.25)
            ending = cluster.railwright(*words, "--yes", *["--limit", ",".join(limit)] * bool(limit))
        if ending.code is None and dice.random() < 0.3:
            cluster.railwright("status")

    def finish(self):
        """Rule 7. Each state folder has a job of its own."""
        cluster = self.cluster
        for folder in sorted(self.undoing):
            cluster.state_folder = folder
            self.happen(troubles.clear)
            # Nodes that a person has yet to resume would use up a small budget.
            cluster.variables["rollout_max_unavailable"] = "100%"
            ending = cluster.railwright("rollback" if self.undoing[folder] else "apply", "--yes")
            if "Finish it first: railwright rollback" in ending.output:
                ending = cluster.railwright("rollback", "--yes")
            require_ended(cluster, ending, alone=len(self.undoing) == 1)
        if waiting := [name for name, why in cluster.slurm.drained().items() if why.endswith(": maintenance")]:
            cluster.rules.broken(7, f"{waiting} are still drained for maintenance")
        if reserved := cluster.slurm.reserved():
            cluster.rules.broken(7, f"{list(reserved)} are still reserved")


def require_ended(cluster, ending, alone=True):
    """It may end in failure only for what nobody can clear: a lost backup, or a node that was altered in its soak."""
    lost = cluster.rules.forgetful
    may_stay = lost | set(cluster.managers) if lost & set(cluster.managers) else lost
    is_rest_undone = cluster.rules.words[0] == "rollback" and cluster.rules.left_changed() <= may_stay
    is_excused = (
        (ending.code == 1 and " is gone" in ending.output and lost and is_rest_undone)
        or (ending.code == 1 and "the backups are gone" in ending.output and len(lost) > 2)
        or (ending.code == 1 and "failed after its soak" in ending.output and cluster.rules.was_altered)
        or (ending.code == 2 and "No rollout is recorded" in ending.output)
        or (ending.code == 5 and not alone and "drained by rollout" in ending.output)
    )
    if ending.code != 0 and not is_excused:
        cluster.rules.broken(7, f"the last run exits {ending.code}")
    if ending.code == 0 and cluster.rules.words[0] == "apply":
        wrong = [name for name, manager in cluster.managers.items() if manager.assess().changes]
        wrong += [name for name in cluster.nodes if cluster.pending_changes(name)]
        if wrong:
            cluster.rules.broken(7, f"the last run exits 0, and {wrong} are not as declared")


def writes_of(undoing, **variables):
    """The ticks, counted from the command's start, that come before or after a write of the journal or of a host."""
    with Cluster(**variables) as cluster:
        if undoing:
            cluster.playbook("site")
        cluster.trace.clear()
        cluster.playbook("rollback" if undoing else "site")
        ticks = [line for line in cluster.trace if line[:2] not in ("$ ", "> ")]
    return {number: what for number, what in enumerate(ticks, 1) if " journal: " in what or what.startswith("write on")}


def killed_at(moment, undoing, then_undo, **variables):
    """Kill an apply or its rollback, and then finish it. An apply that is killed may be rolled back instead."""
    with Cluster(**variables) as cluster:
        untuned = _files(cluster)
        if undoing:
            cluster.playbook("site")
        cluster.at(moment, cluster.kill)
        assert cluster.playbook("rollback" if undoing else "site").code is None
        try:
            ending = cluster.railwright("rollback" if undoing or then_undo else "apply", "--yes")
            require_ended(cluster, ending)
            if not undoing and not then_undo:
                assert all(node.files[REGISTER] == "0x00" for node in cluster.nodes.values())
                assert not cluster.slurm.drained()
                assert not cluster.slurm.reserved()
                ending = cluster.railwright("rollback", "--yes")
            if "No rollout is recorded" not in ending.output and ending.code != 0:
                cluster.rules.broken(7, f"the rollback exits {ending.code}")
            if _files(cluster) != untuned or cluster.slurm.drained() or cluster.slurm.reserved():
                cluster.rules.broken(2, f"the rollback leaves {_files(cluster)}, and {cluster.slurm.drained()} drained")
        except BrokenRule as broken:
            broken.add_note("\n".join([f"Killed at tick {moment}", *cluster.trace]))
            raise


def _files(cluster):
    """Without Railwright's own records, and the drafts that it prepares."""
    return {
        name: {path: text for path, text in host.files.items() if STATE not in path and ".railwright-next" not in path}
        for name, host in cluster.hosts.items()
    }

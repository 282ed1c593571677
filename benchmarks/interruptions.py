"""Interrupts rollouts and rollbacks at random points, and checks that each is finished by running it again.

    python benchmarks/interruptions.py --trials 50 --seed 1

Each trial starts an untuned lab and `railwright apply`, or after a whole one `railwright rollback`. At a seeded point
it kills the runner with SIGKILL, or cuts a host off. The point is a journal entry plus a short delay, so that trials
cover a rollout evenly on any machine.
"""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from railwright.lab.api import Lab
from railwright.lab.layout import scratch_parent
from railwright.lab.options import LabOptions


@dataclass(frozen=True)
class Rollout:
    """A trial rolls out one half of the job, since the other half would only add minutes."""

    lab: LabOptions
    hosts: str
    roles: tuple[str, ...]
    # The journal entries after which it may be interrupted, and the longest delay in seconds.
    entries: range
    delay: float
    undoes: bool = False
    # Seconds. With a soak, `entries` count from the first "soaking".
    soak: int = 0


NODE_ROLES = ("acs", "gpudirect", "nccl")
FABRIC = Rollout(LabOptions(racks=(1,), scheduler="none"), "subnet_managers", ("opensm", "sharp"), range(2, 3), 30)
# Each of these ends with the fleet-wide stage.
CANARY = Rollout(LabOptions(racks=(2,), flavour="upstream"), "gpu_nodes", NODE_ROLES, range(1, 17), 2)
RACKS = Rollout(LabOptions(racks=(1, 1), flavour="upstream"), "gpu_nodes", NODE_ROLES, range(1, 17), 2)
SOAK = replace(RACKS, entries=range(2, 4), delay=6, soak=6)
UNDO_RACKS = replace(RACKS, entries=range(1, 13), undoes=True)
UNDO_FABRIC = replace(FABRIC, delay=15, undoes=True)
WEIGHTS = {FABRIC: 3, CANARY: 3, RACKS: 3, SOAK: 3, UNDO_RACKS: 4, UNDO_FABRIC: 2}
FLEET_WIDE = "NCCL_PROTO"
RESUMES = 3
WHOLE_FILES = (
    "/etc/nccl.conf",
    "/etc/railwright/acs-boot.sh",
    "/etc/systemd/system/railwright-acs.service",
    "/etc/opensm/opensm.conf",
)


@dataclass
class Trial:
    number: int
    rollout: Rollout
    entry: int
    delay: float
    # Which of the stage's hosts is cut off; None kills the runner instead.
    victim: int | None
    stage: str = ""
    did: str = ""
    resumes: int = 0
    problems: list[str] = field(default_factory=list)


def draw(count: int, seed: int) -> list[Trial]:
    dice, trials = random.Random(seed), []
    for number in range(1, count + 1):
        rollout = dice.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]
        entry, delay = dice.choice(rollout.entries), dice.uniform(0, rollout.delay)
        trials.append(Trial(number, rollout, entry, delay, dice.choice([None, None, 0, 1])))
    return trials


def railwright(lab: Lab, trial: Trial, *arguments: str) -> list[str]:
    declared = json.dumps({"nccl_env": {FLEET_WIDE: "Simple"}, "rollout_soak": f"{trial.rollout.soak}s"})
    return [
        sys.executable,
        "-m",
        "railwright",
        *arguments,
        "-i",
        str(lab.inventory),
        "--limit",
        trial.rollout.hosts,
        "-e",
        declared,
    ]


def apply(lab: Lab, trial: Trial) -> list[str]:
    return railwright(lab, trial, "apply", "--yes", "--tags", ",".join(trial.rollout.roles))


def job(lab: Lab, trial: Trial) -> list[str]:
    return railwright(lab, trial, "rollback", "--yes") if trial.rollout.undoes else apply(lab, trial)


def has_come_to(entries: list[dict[str, Any]], trial: Trial) -> bool:
    first = "rolling back" if trial.rollout.undoes else "soaking" if trial.rollout.soak else "started"
    events = [entry["event"] for entry in entries]
    return first in events and len(events) - events.index(first) >= trial.entry


def journal(lab: Lab) -> list[dict[str, Any]]:
    return [
        entry
        for path in sorted(lab.directory.glob("state/rollouts/*/journal.json"))
        for entry in json.loads(path.read_text())["entries"]
    ]


def drained(lab: Lab) -> dict[str, str]:
    if not lab.options.has_slurm:
        return {}
    lines = lab.run("head01", "sinfo -h -N -t drain,down -o '%N|%E'").stdout.splitlines()
    return {name: reason for name, _, reason in (line.partition("|") for line in lines)}


def files(lab: Lab) -> dict[tuple[str, str], str]:
    paths = {(host, path): lab.path(host, path) for host in lab.hosts for path in WHOLE_FILES}
    return {key: path.read_text() for key, path in paths.items() if path.exists()}


def has_master(lab: Lab) -> bool:
    """Waits out an election."""
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline:
        if any("SMINFO_MASTER" in lab.run(host, "sminfo", check=False).stdout for host in ("sm01", "sm02")):
            return True
        time.sleep(1)
    return False


def interrupt(lab: Lab, trial: Trial) -> str | None:
    """Returns the host that was cut off."""
    with subprocess.Popen(job(lab, trial), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while not has_come_to(journal(lab), trial) and run.poll() is None:
            time.sleep(0.05)
        time.sleep(trial.delay)
        last = next(
            (entry for entry in reversed(journal(lab)) if entry["hosts"]),
            {"stage": "fabric", "hosts": ["sm01", "sm02"]},
        )
        is_soaking = trial.rollout.soak and last["event"] == "released"
        stage = "soak" if is_soaking else last["stage"].split()[0]
        trial.stage = "undo " * trial.rollout.undoes + stage if run.poll() is None else "after the end"
        if trial.victim is None:
            trial.did = "SIGKILL"
            run.kill()
            return None
        victim: str = last["hosts"][trial.victim % len(last["hosts"])]
        trial.did = f"cut off {victim}"
        lab.set_reachable(victim, False)
        return victim


def check_interrupted(lab: Lab, trial: Trial) -> None:
    recorded = {host for entry in journal(lab) if entry["event"] in ("draining", "held") for host in entry["hosts"]}
    for node, reason in drained(lab).items():
        if node not in recorded or not reason.startswith("railwright "):
            trial.problems.append(f"{node} is drained with no recorded reason ({reason})")
    if not has_master(lab):
        trial.problems.append("there is no master after the interruption")


def resume(lab: Lab, trial: Trial) -> None:
    for trial.resumes in range(1, RESUMES + 1):
        done = subprocess.run(job(lab, trial), capture_output=True, text=True, check=False)
        if done.returncode == 0:
            break
    else:
        trial.problems.append(f"resuming exits {done.returncode}: {done.stdout[-600:]} {done.stderr[-600:]}")
    if left := drained(lab):
        trial.problems.append(f"still drained: {left}")
    if not has_master(lab):
        trial.problems.append("there is no master at the end")


def check_tuned(lab: Lab, trial: Trial) -> None:
    deep = ["--deep"] if trial.rollout is FABRIC else []
    drift = subprocess.run(railwright(lab, trial, "drift", "--format=json", *deep), capture_output=True, check=False)
    for finding in json.loads(drift.stdout)["findings"]:
        if finding["check"].partition(".")[0] in (*trial.rollout.roles, "host") and finding["status"] not in (
            "ok",
            "advice",
        ):
            trial.problems.append(f"drift finds {finding['check']} on {finding['host']}: {finding['message']}")
    events = [entry["event"] for entry in journal(lab)]
    if trial.rollout.soak and events.count("soaked") < len(trial.rollout.lab.racks):
        trial.problems.append("a rack was not judged after its soak")


def check_undone(lab: Lab, trial: Trial, untuned: dict[tuple[str, str], str]) -> None:
    if different := set(files(lab).items()) ^ set(untuned.items()):
        trial.problems.append(f"not as before the rollout: {sorted({key for key, _ in different})}")
    for node in lab.hosts_with_role("gpu"):
        if lab.run(node.name, "setpci -s 17:00.0 ECAP_ACS+6.w").stdout == "0000\n":
            trial.problems.append(f"ACS is still cleared on {node.name}")
    if any(lab.run(host, "pgrep -x sharp_am", check=False).stdout for host in ("sm01", "sm02")):
        trial.problems.append("sharp_am still runs")


def without_fleet_wide(text: str) -> list[str]:
    """nccl.conf is written twice, and is whole after either."""
    return [line for line in text.splitlines() if line and not line.startswith(("#", FLEET_WIDE))]


def run_trial(trial: Trial) -> Trial:
    with tempfile.TemporaryDirectory(prefix="railwright-", dir=scratch_parent()) as folder:
        lab = Lab(Path(folder, "lab"))
        try:
            lab.up(trial.rollout.lab, tied=True)
            untuned = files(lab)
            if trial.rollout.undoes:
                subprocess.run(apply(lab, trial), capture_output=True, check=True)
            first = files(lab)
            victim = interrupt(lab, trial)
            between = files(lab)
            check_interrupted(lab, trial)
            if victim:
                lab.set_reachable(victim, True)
            resume(lab, trial)
            last = files(lab)
            if trial.rollout.undoes:
                check_undone(lab, trial, untuned)
            else:
                check_tuned(lab, trial)
            tuned = first if trial.rollout.undoes else last
            for key, text in between.items():
                staged = (
                    key[1] == "/etc/nccl.conf"
                    and text.endswith("\n")
                    and without_fleet_wide(text) == without_fleet_wide(tuned[key])
                )
                if text not in (first.get(key), last.get(key)) and not staged:
                    trial.problems.append(f"{key} was neither the old file nor the new")
        finally:
            lab.down()
    result = "; ".join(trial.problems) or "ok"
    print(f"{trial.number:>3}  {trial.stage:<17}{trial.did:<16}runs to finish: {trial.resumes}  {result}", flush=True)
    return trial


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2, help="labs side by side")
    parser.add_argument("--only", type=int, nargs="+", help="repeat just these trials")
    options = parser.parse_args()
    chosen = [trial for trial in draw(options.trials, options.seed) if trial.number in (options.only or [trial.number])]
    with ThreadPoolExecutor(options.jobs) as pool:
        trials = list(pool.map(run_trial, chosen))
    print("By stage:", dict(sorted(Counter((trial.stage, trial.did.split()[0]) for trial in trials).items())))
    print("By kind:", dict(Counter(sorted(trial.did.split()[0] for trial in trials))))
    print("Runs needed to finish:", dict(Counter(trial.resumes for trial in trials)))
    failed = sum(bool(trial.problems) for trial in trials)
    print(f"{len(trials) - failed} of {len(trials)} trials held every invariant.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

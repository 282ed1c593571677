#!/usr/bin/env python3
"""Time `railwright drift` beside other ways of reading a cluster, and at scale."""

from __future__ import annotations

import argparse
import contextlib
import importlib.metadata
import importlib.util
import json
import os
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import ROOT, Command, Measurement, measure

from railwright.lab.api import Lab
from railwright.lab.options import LabOptions

PLAYBOOKS = Path(__file__).parent / "playbooks"
RACK_SIZE = 16
CONTENDERS = {
    "drift": "`railwright drift`",
    "ping": "Ansible's `ping` module",
    "conventional": "Conventional playbook",
    "mitogen": "Conventional playbook with Mitogen",
    "lean": "Playbook of three commands",
    "clush": "`clush`, reading and not judging",
    "site": "`site.yml` with nothing to change",
}
# The ratio of two contenders' times, and its bound.
TARGETS = (
    ("drift", "ping", "at most", 1.5),
    ("conventional", "drift", "at least", 8),
    ("site", "ping", "at most", 6),
    ("drift", "clush", "at most", 3),
)
# Ten times the nodes may take twelve times as long.
GROWTH_LIMIT = 1.2
MEMORY_LIMIT_GB = 2
READ_BRIDGES = "lspci -vvv -d ::0604"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--nodes", type=int, default=64, help="GPU nodes for the comparison; 0 leaves it out")
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS), help="what to compare")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each contender")
    parser.add_argument("--forks", type=int, default=16, help="for every contender")
    parser.add_argument("--flavour", choices=("nvidia", "upstream"), default="upstream", help="of the compared lab")
    parser.add_argument("--scale", type=int, nargs="*", default=[125, 1250], help="sizes of the light labs, or none")
    parser.add_argument("--scale-repeats", type=int, default=1, help="timed runs at each of those sizes")
    options = parser.parse_args()
    if options.nodes and "mitogen" in options.contenders and not importlib.util.find_spec("ansible_mitogen"):
        parser.error("Mitogen is not installed. Run pip install -r requirements/benchmark.txt, or leave it out.")
    python = ".".join(map(str, sys.version_info[:3]))
    print(f"{os.cpu_count()} cores, Python {python}, ansible-core {importlib.metadata.version('ansible-core')}.")
    if options.nodes:
        print_comparison(compare(options), options)
    if options.scale:
        print_scale({nodes: scale(nodes, options.scale_repeats) for nodes in sorted(options.scale)})


def compare(options: argparse.Namespace) -> dict[str, list[float]]:
    """On one converged lab, taking turns so that a slow minute falls on all alike."""
    with running_lab(LabOptions(racks(options.nodes), options.flavour, scheduler="none")) as (lab, scratch):
        commands = contenders(lab, scratch, options.forks)
        progress("Converging the lab")
        measure(commands["site"], scratch)
        (scratch / "expected.json").write_text(json.dumps(expected_state(lab)))
        for name in {"ping", "clush", "drift"} & set(options.contenders):
            measure(commands[name], scratch)  # Opens the connections and fills the caches.
        times: dict[str, list[float]] = {name: [] for name in options.contenders}
        for _ in range(options.repeats):
            for name in times:
                times[name].append(measure(commands[name], scratch).seconds)
                progress(f"{name}: {times[name][-1]:.2f} s")
        return times


def contenders(lab: Lab, scratch: Path, forks: int) -> dict[str, Command]:
    # Ansible's 60 s would close the connections while the slower contenders run.
    persist = "-o ControlMaster=auto -o ControlPersist=2h"
    shared = {"ANSIBLE_SSH_ARGS": f"-C {persist}", "ANSIBLE_FORKS": str(forks)}
    inventory = ["-i", str(lab.inventory)]
    playbook = ["ansible-playbook", *inventory, "-e", f"@{scratch / 'expected.json'}"]
    conventional = [*playbook, str(PLAYBOOKS / "conventional.yml")]
    nodes = ",".join(host.name for host in lab.hosts_with_role("gpu"))
    # In a file, since clush would take the % for its own.
    (scratch / "clush").write_text(f"ControlPath {scratch}/clush-%h\n{lab.ssh_config.read_text()}")
    ssh = f"-F {scratch / 'clush'} {persist}"
    read = f"cat /sys/class/infiniband/*/fw_ver /etc/nccl.conf && {READ_BRIDGES} 2>/dev/null | grep ACSCtl"
    return {
        "drift": Command(["railwright", "drift", *inventory], shared),
        "ping": Command(["ansible", *inventory, "gpu_nodes:subnet_managers", "-m", "ping"], shared),
        "conventional": Command(conventional, shared),
        "mitogen": Command(conventional, shared | mitogen_settings()),
        "lean": Command([*playbook, str(PLAYBOOKS / "lean.yml")], shared),
        "clush": Command(["clush", "-S", "-b", "-n", "-f", str(forks), "-w", nodes, f"--options={ssh}", read]),
        "site": Command(["ansible-playbook", *inventory, str(ROOT / "site.yml")], shared),
    }


def mitogen_settings() -> dict[str, str]:
    found = importlib.util.find_spec("ansible_mitogen")
    strategies = Path(found.origin).parent / "plugins" / "strategy" if found and found.origin else ""
    return {"ANSIBLE_STRATEGY": "mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS": str(strategies)}


def expected_state(lab: Lab) -> dict[str, object]:
    """What the playbooks compare with: the state of the converged lab."""
    nodes = [host.name for host in lab.hosts_with_role("gpu")]
    settings = {node: re.findall(r"(?m)^\w+=.*", lab.path(node, "/etc/nccl.conf").read_text()) for node in nodes}
    return {
        "expected_firmware": lab.run(nodes[0], "cat /sys/class/infiniband/*/fw_ver").stdout.split(),
        "expected_redirecting_bridges": len(re.findall(r"ACSCtl:.*ReqRedir\+", lab.run(nodes[0], READ_BRIDGES).stdout)),
        "expected_nccl_lines": settings,
    }


def scale(nodes: int, repeats: int) -> list[Measurement]:
    """As a timer would run it: default settings, and no connection open. The lab is untuned, so there are findings."""
    with running_lab(LabOptions(racks(nodes), light=True)) as (lab, scratch):
        result = scratch / "drift.json"
        drift = Command(["railwright", "drift", "-i", str(lab.inventory), "-o", str(result)], exit_codes=(0, 3, 4))
        runs = []
        for repeat in range(repeats):
            runs.append(measure(drift, scratch / f"cold{repeat}", memory=True))
            progress(f"{nodes} nodes: {runs[-1].seconds:.1f} s")
            read = [host for host in json.loads(result.read_text())["facts"]["hosts"].values() if host["facts"]]
            if len(read) < nodes:
                sys.exit(f"Only {len(read)} of {nodes} nodes were read, so the time means nothing.")
        return runs


def print_comparison(times: dict[str, list[float]], options: argparse.Namespace) -> None:
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    print(
        f"\n{options.nodes} GPU nodes, {options.flavour} flavour, {options.forks} forks, {options.repeats} runs each."
    )
    print("\n| Contender | Median | Range |\n|---|---|---|")
    for name, seconds in times.items():
        print(f"| {CONTENDERS[name]} | {medians[name]:.2f} s | {min(seconds):.2f} to {max(seconds):.2f} s |")
    print("\n| Ratio | Target | Measured | Met |\n|---|---|---|---|")
    for first, second, relation, bound in TARGETS:
        if {first, second} <= medians.keys():
            print_target(f"{first} / {second}", relation, bound, medians[first] / medians[second])


def print_scale(runs: dict[int, list[Measurement]]) -> None:
    seconds = {nodes: statistics.median(run.seconds for run in runs[nodes]) for nodes in runs}
    gigabytes = {nodes: max(run.peak_bytes for run in runs[nodes]) / 1e9 for nodes in runs}
    print("\n| Nodes of a light lab | `railwright drift` | Controller's peak memory |\n|---|---|---|")
    for nodes in runs:
        print(f"| {nodes:,} | {seconds[nodes]:.1f} s | {gigabytes[nodes]:.2f} GB |")
    few, many = min(runs), max(runs)
    print("\n| Figure | Target | Measured | Met |\n|---|---|---|---|")
    print_target(f"time at {many:,} / at {few:,}", "at most", GROWTH_LIMIT * many / few, seconds[many] / seconds[few])
    print_target(f"GB at {many:,}", "at most", MEMORY_LIMIT_GB, gigabytes[many])


def print_target(what: str, relation: str, bound: float, measured: float) -> None:
    met = measured <= bound if relation == "at most" else measured >= bound
    print(f"| {what} | {relation} {bound:g} | {measured:.2f} | {'yes' if met else 'no'} |", flush=True)


def racks(nodes: int) -> tuple[int, ...]:
    return tuple(min(RACK_SIZE, nodes - first) for first in range(0, nodes, RACK_SIZE))


@contextlib.contextmanager
def running_lab(options: LabOptions) -> Iterator[tuple[Lab, Path]]:
    """With a scratch folder. The shared SSH connections end when the lab does."""
    with tempfile.TemporaryDirectory(prefix="railwright-") as scratch:
        lab = Lab(Path(scratch) / "lab")
        progress(f"Starting a lab of {sum(options.racks)} nodes")
        try:
            lab.up(options, tied=True)
            yield lab, Path(scratch)
        finally:
            lab.down()


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()

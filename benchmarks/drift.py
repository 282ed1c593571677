#!/usr/bin/env python3
"""Time `railwright drift` beside other ways of reading a cluster, and at scale."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import importlib.metadata
import importlib.util
import itertools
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
    "untuned": "The same, before the lab is tuned",
    "modules": "The same with `drift_transport: ansible`",
    "ping": "Ansible's `ping` module",
    "conventional": "Conventional playbook",
    "mitogen": "Conventional playbook with Mitogen",
    "lean": "Playbook of three commands",
    "clush": "`clush`, reading and not judging",
    "site": "`site.yml` with nothing to change",
}
RATIOS = (("drift", "ping"), ("untuned", "ping"), ("site", "ping"), ("drift", "clush"), ("conventional", "drift"))
AT_SCALE = ("drift", "clush", "ping")
# Ansible's 60 s would close the connections while the slower contenders run.
KEEP_OPEN = "-o ControlMaster=auto -o ControlPersist=2h"
READ_BRIDGES = "lspci -vvv -d ::0604"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--nodes", type=int, default=64, help="GPU nodes for the comparison; 0 leaves it out")
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS), help="what to compare")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each contender")
    parser.add_argument("--forks", type=int, default=16, help="for every contender")
    parser.add_argument("--flavour", choices=("nvidia", "upstream"), default="nvidia", help="of the compared lab")
    parser.add_argument("--scale", type=int, nargs="*", default=[125, 1250], help="sizes of the light labs, or none")
    parser.add_argument("--scale-repeats", type=int, default=1, help="timed runs at each of those sizes")
    parser.add_argument("--lint", type=int, nargs="*", default=[1000, 10000], help="sizes of the inventories, or none")
    options = parser.parse_args()
    if options.nodes and "mitogen" in options.contenders and not importlib.util.find_spec("ansible_mitogen"):
        parser.error("Mitogen is not installed. Run pip install -r requirements/benchmark.txt, or leave it out.")
    python = ".".join(map(str, sys.version_info[:3]))
    print(f"{os.cpu_count()} cores, Python {python}, ansible-core {importlib.metadata.version('ansible-core')}.")
    if options.nodes:
        print_comparison(compare(options), options)
    if options.scale:
        print_scale({nodes: scale(nodes, options) for nodes in sorted(options.scale)})
    if options.lint:
        print_lint({nodes: lint(nodes, options.repeats) for nodes in sorted(options.lint)})


def compare(options: argparse.Namespace) -> dict[str, list[float]]:
    """On one converged lab, taking turns so that a slow minute falls on all alike."""
    with running_lab(LabOptions(racks(options.nodes), options.flavour, scheduler="none")) as (lab, scratch):
        commands = contenders(lab, scratch, options.forks)
        times: dict[str, list[float]] = {name: [] for name in options.contenders}

        def take_turns(names: list[str]) -> None:
            for name in {"ping", "clush", "drift", "untuned"} & set(names):
                measure(commands[name], scratch)  # Opens the connections and fills the caches.
            for name in names * options.repeats:
                times[name].append(measure(commands[name], scratch).seconds)
                progress(f"{name}: {times[name][-1]:.2f} s")

        take_turns([name for name in times if name == "untuned"])
        progress("Converging the lab")
        measure(commands["site"], scratch)
        (scratch / "expected.json").write_text(json.dumps(expected_state(lab)))
        take_turns([name for name in times if name != "untuned"])
        return times


def contenders(lab: Lab, scratch: Path, forks: int, persist: str = KEEP_OPEN) -> dict[str, Command]:
    shared = {"ANSIBLE_SSH_ARGS": f"-C {persist}", "ANSIBLE_FORKS": str(forks)}
    inventory = ["-i", str(lab.inventory)]
    playbook = ["ansible-playbook", *inventory, "-e", f"@{scratch / 'expected.json'}"]
    conventional = [*playbook, str(PLAYBOOKS / "conventional.yml")]
    nodes = ",".join(host.name for host in lab.hosts_with_role("gpu"))
    # In a file, since clush would take the % for its own.
    (scratch / "clush").write_text(f"ControlPath {scratch}/clush-%h\n{lab.ssh_config.read_text()}")
    ssh = f"-F {scratch / 'clush'} {persist}"
    read = f"cat /sys/class/infiniband/*/fw_ver /etc/nccl.conf; {READ_BRIDGES} 2>/dev/null | grep ACSCtl"
    drift = ["railwright", "drift", *inventory, "-o", str(scratch / "drift.json")]
    return {
        "drift": Command(drift, shared),
        "untuned": Command(drift, shared, exit_codes=(3,)),
        "modules": Command([*drift, "-e", "drift_transport=ansible"], shared),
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


def scale(nodes: int, options: argparse.Namespace) -> dict[str, list[Measurement]]:
    """As a timer would run it: no connection is open, and the hosts have the reader. The lab is untuned."""
    with running_lab(LabOptions(racks(nodes), light=True)) as (lab, scratch):
        commands = contenders(lab, scratch, options.forks, persist="-o ControlMaster=no")
        commands["drift"] = dataclasses.replace(commands["drift"], exit_codes=(3, 4))
        progress(f"{nodes} nodes, first reading: {measure(commands['drift'], scratch).seconds:.1f} s")
        runs: dict[str, list[Measurement]] = {name: [] for name in AT_SCALE}
        for name in AT_SCALE * options.scale_repeats:
            runs[name].append(measure(commands[name], scratch, memory=True))
            progress(f"{nodes} nodes, {name}: {runs[name][-1].seconds:.1f} s")
            read = json.loads((scratch / "drift.json").read_text())["facts"]["hosts"].values()
            if sum(bool(host["facts"]) for host in read) < nodes:
                sys.exit(f"Not all {nodes} nodes were read, so the time means nothing.")
        return runs


def lint(nodes: int, repeats: int) -> float:
    """On an inventory alone, with a group for each rack."""
    groups = {
        f"r{rack}": {"vars": {"rack": f"r{rack}"}, "hosts": {f"r{rack}n{node}": None for node in range(size)}}
        for rack, size in enumerate(racks(nodes))
    }
    with tempfile.TemporaryDirectory(prefix="railwright-") as scratch:
        hosts = Path(scratch) / "hosts.json"
        hosts.write_text(json.dumps({"gpu_nodes": {"children": groups}, "subnet_managers": {"hosts": {"sm01": None}}}))
        command = Command(["railwright", "lint", "-i", str(hosts)])
        return statistics.median(measure(command, Path(scratch)).seconds for _ in range(repeats))


def print_comparison(times: dict[str, list[float]], options: argparse.Namespace) -> None:
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    print(
        f"\n{options.nodes} GPU nodes, {options.flavour} flavour, {options.forks} forks, {options.repeats} runs each."
    )
    print("\n| Contender | Median | Range |\n|---|---|---|")
    for name, seconds in times.items():
        print(f"| {CONTENDERS[name]} | {medians[name]:.2f} s | {min(seconds):.2f} to {max(seconds):.2f} s |")
    print_ratios({f"{a} / {b}": medians[a] / medians[b] for a, b in RATIOS if {a, b} <= medians.keys()})


def print_scale(runs: dict[int, dict[str, list[Measurement]]]) -> None:
    def median(nodes: int, name: str, figure: str = "seconds") -> float:
        return float(statistics.median(getattr(run, figure) for run in runs[nodes][name]))

    print("\n| Nodes of a light lab | Contender | Time | Controller's processor time | Its peak memory |")
    print("|---|---|---|---|---|")
    for nodes, name in itertools.product(runs, AT_SCALE):
        times = f"{median(nodes, name):.1f} s | {median(nodes, name, 'processor_seconds'):.1f} s"
        print(f"| {nodes:,} | {CONTENDERS[name]} | {times} | {median(nodes, name, 'peak_bytes') / 1e9:.2f} GB |")
    few, many = min(runs), max(runs)
    ratios = {f"drift / clush at {many:,}": median(many, "drift") / median(many, "clush")}
    if few < many:
        added = {
            name: median(many, name, "processor_seconds") - median(few, name, "processor_seconds") for name in AT_SCALE
        }
        ratios[f"drift at {many:,} / at {few:,}"] = median(many, "drift") / median(few, "drift")
        ratios["controller's processor time for an added node, drift / ping"] = added["drift"] / added["ping"]
    print_ratios(ratios)


def print_lint(seconds: dict[int, float]) -> None:
    print("\n| Nodes | `railwright lint` |\n|---|---|")
    for nodes in seconds:
        print(f"| {nodes:,} | {seconds[nodes]:.1f} s |")
    few, many = min(seconds), max(seconds)
    print_ratios({f"lint at {many:,} / at {few:,}": seconds[many] / seconds[few]})


def print_ratios(ratios: dict[str, float]) -> None:
    print("\n| Ratio | Measured |\n|---|---|")
    for what, ratio in ratios.items():
        print(f"| {what} | {ratio:.2f} |", flush=True)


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

"""Times `inspect` and `rehearse` on generated three-level fabrics: python benchmarks/topology.py [--help]

Prints a Markdown table, and exits 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fabrics import three_level

from ansible_collections.railwright.fabric.plugins.module_utils.topology.layout import lay_out
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import Topology
from ansible_collections.railwright.fabric.plugins.module_utils.topology.writer import format_topology
from railwright.cli.rehearse import simulator_tools
from railwright.rehearsal.candidate import Candidate
from railwright.rehearsal.simulator import simulating
from railwright.rehearsal.tables import DUMP_COMMAND
from railwright.rehearsal.twin import make_twin

RAILS = 8
INSPECT_SECONDS = 3
# Time for each HCA at the largest size, over that at the smallest, with the command's start-up taken off both.
LINEAR_WITHIN = 1.5
REHEARSAL_RATIO = 2
MEMORY_MB = 2000


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    facts: dict[str, Any]


def resident_megabytes(pid: int) -> float:
    """Of a process and all below it."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6 + sum(resident_megabytes(int(child)) for child in children)


def railwright(folder: Path, *arguments: str) -> Measured:
    """The whole command, from Python's start to its end."""
    result, peak, started = folder / "result.json", 0.0, time.perf_counter()
    command = [sys.executable, "-m", "railwright", *arguments, "--format", "json"]
    with result.open("w") as output, subprocess.Popen(command, stdout=output) as process:
        while process.poll() is None:
            peak = max(peak, resident_megabytes(process.pid))
            time.sleep(0.01)
    seconds = time.perf_counter() - started
    if process.returncode:
        sys.exit(f"railwright {arguments[0]} exited {process.returncode} on a healthy fabric.")
    return Measured(seconds, peak, json.loads(result.read_text())["facts"])


def median(runs: Sequence[Measured]) -> Measured:
    return Measured(statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs), runs[0].facts)


def tools_alone(topology: Topology, engine: str) -> float:
    """ibsim's start, one sweep of OpenSM and dump_fts, on the same input. Writing that input is not counted."""
    twin = make_twin(topology)
    files = Candidate({"routing_engine": engine}).with_derived(lay_out(topology)).render(twin)
    started = time.perf_counter()
    format_topology(twin.topology)
    writing = time.perf_counter() - started
    started = time.perf_counter()
    with simulating(simulator_tools(), twin) as simulator:
        simulator.route(files)
        simulator.run(*DUMP_COMMAND)
        return time.perf_counter() - started - writing


def row(what: str, figure: str, target: str = "", met: bool = True) -> bool:
    print(f"| {what} | {figure} | {target} | {('yes' if met else 'NO') if target else ''} |", flush=True)
    return met


def measure_inspect(folder: Path, sizes: Sequence[int], repeats: int) -> bool:
    runs = {}
    for hcas in (RAILS * 32, *sizes):
        (folder / "fabric.txt").write_text(format_topology(three_level(hcas // RAILS).topology))
        runs[hcas] = median([railwright(folder, "inspect", str(folder / "fabric.txt")) for _ in range(repeats)])
    (floor_hcas, floor), *measured = runs.items()
    for hcas, run in measured:
        figure = f"{run.seconds:.2f} s, {run.megabytes:.0f} MB"
        target = f"{INSPECT_SECONDS} s" if hcas == sizes[-1] else ""
        fast = row(
            f"inspect, {hcas:,} HCAs, {run.facts['switches']} switches", figure, target, run.seconds <= INSPECT_SECONDS
        )
    each = [(run.seconds - floor.seconds) / (hcas - floor_hcas) * 1e6 for hcas, run in measured]
    figure = ", ".join(f"{microseconds:.0f}" for microseconds in each) + " µs"
    linear = each[-1] <= LINEAR_WITHIN * statistics.median(each[:-1] or each)
    return row(f"inspect, for each HCA beyond {floor_hcas}, at those sizes", figure, "linear", linear) and fast


def measure_rehearsal(folder: Path, hcas: int, engine: str) -> bool:
    topology = three_level(hcas // RAILS).topology
    (folder / "fabric.txt").write_text(format_topology(topology))
    alone = tools_alone(topology, engine)
    row(f"ibsim, OpenSM ({engine}) and dump_fts alone, {hcas:,} HCAs", f"{alone:.1f} s")
    run = railwright(folder, "rehearse", str(folder / "fabric.txt"), "--engine", engine, "--derive-guids")
    ratio = run.seconds / alone
    figure = f"{run.seconds:.1f} s, {ratio:.2f} times that"
    fast = row(f"rehearse, {run.facts['pairs']:,} routes", figure, f"{REHEARSAL_RATIO} times", ratio <= REHEARSAL_RATIO)
    figure = f"{run.megabytes:.0f} MB"
    return row("rehearse, all processes at their peak", figure, f"{MEMORY_MB:,} MB", run.megabytes < MEMORY_MB) and fast


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hcas", type=int, nargs="+", default=[1000, 2000, 5000, 10000], help="each 1000 or more")
    parser.add_argument("--repeats", type=int, default=5, help="runs of inspect, of which the median is taken")
    parser.add_argument("--engine", default="ftree")
    options = parser.parse_args()
    sizes = sorted(options.hcas)
    simulator_tools()
    print("| What | Measured | Target | Met |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        met = [measure_inspect(Path(folder), sizes, options.repeats)]
        met.append(measure_rehearsal(Path(folder), sizes[-1], options.engine))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

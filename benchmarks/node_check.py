#!/usr/bin/env python3
"""The processor time of `railwright-node check` beside that of `lspci -vvv`, on one tuned lab node."""

from __future__ import annotations

import argparse
import statistics

from drift import running_lab
from measuring import Command, measure

from railwright.lab.api import Lab
from railwright.lab.options import LabOptions

NODE = "r01n01"
COMMANDS = ("railwright-node check", "lspci -vvv", "python3 -IS -c pass")
# bash's time counts all that the command has waited for, to the millisecond.
TIMED = "bash -c 'TIMEFORMAT=\"%3U %3S\"; time {} >/dev/null 2>&1'"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--repeats", type=int, default=21, help="timed runs of each")
    repeats = parser.parse_args().repeats
    with running_lab(LabOptions((1,), scheduler="none")) as (lab, scratch):
        apply = ["railwright", "apply", "--yes", "-i", str(lab.inventory), "-e", "health_state=enabled"]
        measure(Command(apply), scratch)
        rounds = [[processor_seconds(lab, command) for command in COMMANDS] for _ in range(repeats)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print("| Command | Processor time | Over `lspci` |\n|---|---|---|")
    for command, seconds in zip(COMMANDS, medians, strict=True):
        print(f"| `{command}` | {seconds * 1000:.0f} ms | {seconds / medians[1]:.2f} |")


def processor_seconds(lab: Lab, command: str) -> float:
    """Fails unless the command exits 0, since a check that found the node unreadable would be quick."""
    return sum(map(float, lab.run(NODE, TIMED.format(command)).stderr.split()))


if __name__ == "__main__":
    main()

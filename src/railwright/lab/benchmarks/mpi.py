"""Stand-ins for osu_bw, and for an mpirun that starts rank 0 alone, on its own host."""

from __future__ import annotations

import argparse
import os
import sys

from railwright.lab.benchmarks.model import HOSTS_VARIABLE, MARK, at_size, job_hosts, read_nodes, visible_gpus
from railwright.lab.cluster import Cluster

_TCP = 1.2


def osu_bw() -> int:
    hosts, processes = job_hosts()
    if processes != 2:
        print("This test requires exactly two processes", file=sys.stderr)
        return 1
    if visible_gpus() == 0:
        print("Error initializing accelerator", file=sys.stderr)
        return 1
    plateau = min(next(iter(node.rails.values()), _TCP) for node in read_nodes(Cluster.here(), hosts))
    print(f"{MARK}\n# OSU MPI-CUDA Bandwidth Test v7.5\n# Datatype: MPI_CHAR.\n# Size      Bandwidth (MB/s)")
    for size in (2**power for power in range(23)):
        print(f"{size:<10}{1000 * at_size(plateau, size, 0.8):18.2f}")
    return 0


def mpirun() -> int:
    parser = argparse.ArgumentParser(prog="mpirun", description="A stand-in for Open MPI's mpirun.")
    parser.add_argument("--host", required=True, help="name:slots,...")
    for flag in ("-np", "--bind-to", "--timeout", "-x"):
        parser.add_argument(flag)
    parser.add_argument("--allow-run-as-root", action="store_true")
    parser.add_argument("program", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    try:
        os.execvpe(options.program[0], options.program, {**os.environ, HOSTS_VARIABLE: options.host})
    except (IndexError, OSError) as error:
        print(f"mpirun was unable to launch the specified application: {error}", file=sys.stderr)
        return 1

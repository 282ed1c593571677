"""Time `railwright inspect` on a 500 MB NCCL log, and measure its peak memory.

    python benchmarks/large_log.py [--megabytes 500]

Each log ends in a TCP fallback, so the right verdict shows that it was read to its end.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

MEMORY_LIMIT_MB = 200
RANKS = 10_000
FALLBACK = "gpu1:7:7 [0] NCCL INFO Channel 00/0 : 8[0] -> 0[0] [receive] via NET/Socket/0\n"


def banner(ranks: int) -> str:
    lines = ["# Collective test starting: all_reduce_perf", "# nThread 1 nGpus 1 minBytes 8 maxBytes 8589934592"]
    lines += [f"#  Rank {rank} Group 0 Pid 7 on gpu{rank // 8} device {rank % 8} [0x18] A GPU" for rank in range(ranks)]
    return "\n".join(lines) + "\n"


def table() -> str:
    half = "  1234.5  190.00  356.25      0"
    rows = "".join(
        f"{2**power:12}  {2**power // 4:12}     float     sum      -1{half}{half}\n" for power in range(3, 34)
    )
    return f"{rows}# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 356.25\n"


def one_large_job() -> Iterator[str]:
    yield banner(RANKS)
    for rank in itertools.cycle(range(RANKS)):
        stamp = f"gpu{rank // 8}:{rank}:{rank} [{rank % 8}] NCCL INFO "
        yield (
            f"{stamp}Channel 00/0 : {rank}[0] -> {rank + 8}[0] [send] via NET/IBext_v8/0/GDRDMA\n"
            f"{stamp}Channel 00/0 : {rank}[0] -> {rank + 1}[1] via P2P/CUMEM/read\n"
            f"{stamp}Trees [0] {rank}/-1/-1->0->-1 [1] {rank}/-1/-1->0->-1 [2] {rank}/-1/-1->0->-1\n"
            f"{stamp}AllReduce: opCount {rank:x} sendbuff 0x7f2c00000000 recvbuff 0x7f2e00000000 count 268435456\n"
        )


def many_small_jobs() -> Iterator[str]:
    yield from itertools.repeat(banner(16) + table())


def write_log(path: Path, pieces: Iterator[str], size: int) -> None:
    with path.open("w") as log:
        while size > 0:
            size -= log.write(next(pieces))
        log.write(table() + FALLBACK)


def measure(path: Path) -> tuple[float, float, str]:
    """CPU seconds, peak resident MB, and the transport that was reported."""
    command = [sys.executable, "-m", "railwright", "inspect", str(path), "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        report = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, report["facts"]["transport"]


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure `railwright inspect` on a large NCCL log.")
    parser.add_argument("--megabytes", type=int, default=500)
    size = parser.parse_args().megabytes * 10**6
    passed = True
    print("| Log | Size | CPU time | Peak memory | Transport |\n|---|---|---|---|---|")
    for title, pieces in (("One job of 10,000 ranks", one_large_job()), ("Many small jobs", many_small_jobs())):
        with tempfile.TemporaryDirectory() as folder:
            write_log(Path(folder, "nccl.log"), pieces, size)
            seconds, memory, transport = measure(Path(folder, "nccl.log"))
        print(f"| {title} | {size / 1e6:.0f} MB | {seconds:.0f} s | {memory:.0f} MB | {transport} |", flush=True)
        passed &= memory < MEMORY_LIMIT_MB and transport == "socket"
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())

"""The time that a command takes, and the memory that it holds on the controller."""

from __future__ import annotations

import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Command:
    arguments: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    # A run that ends in any other way did not do the work, and its time would mean nothing.
    exit_codes: tuple[int, ...] = (0,)


@dataclass(frozen=True)
class Measurement:
    seconds: float
    # Of the command and all that it waited for. A lab's hosts are not among those.
    processor_seconds: float
    peak_bytes: int


def measure(command: Command, sockets: Path, *, memory: bool = False) -> Measurement:
    """`sockets` is the folder for SSH's shared connections. Runs that are given the same one share them."""
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "ANSIBLE_CONFIG": str(ROOT / "ansible.cfg"),
        "ANSIBLE_SSH_CONTROL_PATH_DIR": str(sockets),
        **command.environment,
    }
    samples, finished = [0], threading.Event()
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command.arguments, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )

        def sample() -> None:
            while memory and not finished.wait(1):
                samples.append(sum(map(_proportional_size, _processes(process.pid, sockets))))

        threading.Thread(target=sample, daemon=True).start()
        before = _processor_seconds()
        status = process.wait()
        seconds = time.perf_counter() - start
        finished.set()
        if status not in command.exit_codes:
            output.seek(0)
            sys.exit(f"{output.read()[-4000:]}\n{shlex.join(command.arguments)} exited {status}.")
    return Measurement(seconds, _processor_seconds() - before, max(samples))


def _processor_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _processes(root: int, sockets: Path) -> set[int]:
    """A process with all under it, and the shared SSH connections, which leave their parent."""
    children: dict[int, list[int]] = defaultdict(list)
    waiting = [root]
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            name, _, rest = (folder / "stat").read_text().rpartition(")")
            children[int(rest.split()[1])].append(int(folder.name))
            if name.endswith("(ssh") and bytes(sockets) in (folder / "cmdline").read_bytes():
                waiting.append(int(folder.name))
    found = set()
    while waiting:
        found.add(waiting[-1])
        waiting += children.pop(waiting.pop(), [])
    return found


def _proportional_size(pid: int) -> int:
    """PSS, which counts a page once however many of Ansible's forks share it."""
    try:
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0]) * 1024
    except (OSError, IndexError):
        return 0

"""A hard time limit. The work is done in a child, since a process that hangs in a driver cannot even be killed."""

from __future__ import annotations

import json
import os
import select
import signal
import time
from collections.abc import Callable, Iterable
from typing import Any


def within(until: float, work: Callable[[], Iterable[Any]]) -> list[Any]:
    """The JSON values that `work` has yielded by that time of the monotonic clock."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        _work_and_exit(work, writer)
    os.close(writer)
    received = b""
    while select.select([reader], [], [], max(0, until - time.monotonic()))[0]:
        if not (more := os.read(reader, 2**16)):
            os.waitpid(child, 0)
            break
        received += more
    else:
        os.kill(child, signal.SIGKILL)
    os.close(reader)
    return [json.loads(line) for line in received.split(b"\n")[:-1]]


def _work_and_exit(work: Callable[[], Iterable[Any]], writer: int) -> None:
    try:
        # Whoever reads this program's output would otherwise wait for the child.
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        with open(writer, "w") as pipe:
            for value in work():
                print(json.dumps(value), file=pipe, flush=True)
    finally:
        os._exit(0)

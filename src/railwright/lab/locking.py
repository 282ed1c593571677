"""File locks and waiting. The kernel drops a lock when its holder dies, however it dies."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from railwright.lab.errors import LabError


def open_lock(path: Path) -> int:
    # Read-only, so that hosts can lock files in folders that they see read-only.
    return os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)


def try_lock(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(path: Path) -> Iterator[None]:
    descriptor = open_lock(path)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            return not try_lock(file.fileno(), fcntl.LOCK_SH)
    except (FileNotFoundError, NotADirectoryError):
        return False


def wait_until(condition: Callable[[], object], what: str, timeout: float = 120) -> None:
    """Poll quickly at first, then slowly. `what` completes "Gave up waiting for ..."."""
    deadline = time.monotonic() + timeout
    pause = 0.001
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"Gave up waiting for {what} after {timeout:.0f} s.")
        time.sleep(pause)
        pause = min(pause * 2, 0.1)

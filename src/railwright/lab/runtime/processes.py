"""Forking and executing, for code that must change namespaces between the two."""

import fcntl
import os
import resource
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

HOST_ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    "USER": "root",
    "LANG": "C.UTF-8",
}


def fork(body: Callable[[], object]) -> int:
    """Run `body` in a child, which never returns into the caller's code."""
    pid = os.fork()
    if pid:
        return pid
    status = 127
    try:
        signal.set_wakeup_fd(-1)
        body()
        status = 0
    except Exception:  # noqa: BLE001 - the child's last chance to say anything
        sys.excepthook(*sys.exc_info())
    finally:
        sys.stderr.flush()
        os._exit(status)


def execute(command: Sequence[str], environment: Mapping[str, str], descriptors: Sequence[int]) -> NoReturn:
    """Become `command`, with `descriptors` as its 0, 1, 2 and so on."""
    os.setsid()
    # Copied out of the way first, in case one of them is among the targets.
    for target, source in enumerate([fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 10) for fd in descriptors]):
        os.dup2(source, target)
    restore_signals()
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(1024, hard), hard))
    os.execve(command[0], list(command), environment)


def restore_signals() -> None:
    """Python ignores these, and a program that it executes would inherit that."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)

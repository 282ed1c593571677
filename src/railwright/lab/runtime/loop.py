"""The supervisor's event loop. It has one thread, because the supervisor forks all the time."""

import os
import selectors
import signal
import socket
import time
import traceback
from collections.abc import Callable

from railwright.lab.runtime import linux
from railwright.lab.runtime.processes import fork


class Loop:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._on_exit: dict[int, Callable[[int], None]] = {}
        self._timers: list[tuple[float, Callable[[], None]]] = []
        self._own_pid_namespace = os.open("/proc/self/ns/pid", os.O_RDONLY)
        self._signals, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self.watch(self._signals, self._reap)

    def watch(self, source: socket.socket | int, on_readable: Callable[[], None]) -> None:
        self._selector.register(source, selectors.EVENT_READ, on_readable)

    def forget(self, source: socket.socket | int) -> None:
        self._selector.unregister(source)

    def later(self, seconds: float, action: Callable[[], None]) -> None:
        self._timers.append((time.monotonic() + seconds, action))

    def spawn(self, body: Callable[[], object], on_exit: Callable[[int], None]) -> int:
        pid = fork(body)
        self._on_exit[pid] = on_exit
        return pid

    def spawn_in(self, init: int | None, body: Callable[[], object], on_exit: Callable[[int], None]) -> int:
        """Spawn into the PID namespace of the process descriptor `init`, or into a new one."""
        if init is None:
            linux.unshare(linux.NEW_PID)
        else:
            linux.setns(init, linux.NEW_PID)
        try:
            return self.spawn(body, on_exit)
        finally:
            linux.setns(self._own_pid_namespace, linux.NEW_PID)

    def run(self) -> None:
        while True:
            timeout = min(due for due, _ in self._timers) - time.monotonic() if self._timers else None
            for key, _ in self._selector.select(timeout):
                # An earlier callback of this round may have closed it.
                if self._selector.get_map().get(key.fd) is key:
                    _survive(key.data)
            for timer in [timer for timer in self._timers if timer[0] <= time.monotonic()]:
                self._timers.remove(timer)
                _survive(timer[1])

    def _reap(self) -> None:
        os.read(self._signals, 4096)
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if not pid:
                return
            if pid in self._on_exit:
                _survive(self._on_exit.pop(pid), os.waitstatus_to_exitcode(status))


def _survive(callback: Callable[..., None], *arguments: object) -> None:
    """One connection that goes wrong must not take the whole lab with it."""
    try:
        callback(*arguments)
    except OSError:
        traceback.print_exc()

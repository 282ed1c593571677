"""One running host: its first process, its power switch and its SSH port."""

import contextlib
import os
import signal
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from railwright.lab.cluster import Cluster
from railwright.lab.errors import LabError
from railwright.lab.hosts import Host
from railwright.lab.parts import Part
from railwright.lab.parts.system import ADMIN, ADMIN_ID
from railwright.lab.runtime import cgroups, linux, rootfs
from railwright.lab.runtime.loop import Loop
from railwright.lab.runtime.processes import HOST_ENVIRONMENT, execute

# ssh.service makes this folder, and sshd refuses to work without it.
SSHD_FOLDER = "/run/sshd"
HOST_NAMESPACES = linux.NEW_MOUNT | linux.NEW_UTS | linux.NEW_IPC | linux.NEW_NET | linux.NEW_CGROUP


@dataclass(frozen=True)
class Site:
    """What all the hosts of a lab share."""

    lab: Cluster
    loop: Loop
    parts: Sequence[Part]
    network_namespace: int
    cgroup: Path | None
    null: int


class Machine:
    def __init__(self, site: Site, host: Host, listener: socket.socket) -> None:
        self._site = site
        self._host = host
        self._listener = listener
        self._connections: set[socket.socket] = set()
        self._access = "open"
        self._pid: int | None = None
        # Set only once the host has its own root, so that nothing ever runs in the machine's.
        self._enterable = False
        self._boot_again = False
        self._failure = ""
        site.loop.watch(listener, self._accept)

    @property
    def booted(self) -> bool:
        if self._failure:
            raise LabError(f"{self._host.name} {self._failure}")
        return self._enterable and os.path.isdir(f"/proc/{self._pid}/root{SSHD_FOLDER}")

    def power_on(self) -> None:
        self._failure, self._boot_again = "", False
        reader, writer = os.pipe()
        pid = self._pid = self._site.loop.spawn_in(None, lambda: self._boot(writer), self._stopped)
        os.close(writer)

        def reported() -> None:
            self._enterable = bool(os.read(reader, 1)) and self._pid == pid and not self._boot_again
            self._site.loop.forget(reader)
            os.close(reader)

        self._site.loop.watch(reader, reported)

    def power_cycle(self) -> None:
        if self._pid is None:
            self.power_on()
        else:
            self._boot_again, self._enterable = True, False
            os.kill(self._pid, signal.SIGKILL)

    def set_access(self, access: str) -> None:
        if access != self._access:
            self._access = access
            for connection in list(self._connections):
                with contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
                self._close(connection)

    def run(self, command: Sequence[str], descriptors: Sequence[int], on_exit: Callable[[int], None]) -> int:
        if self._pid is None or not self._enterable:
            raise LabError(f"{self._host.name} {self._failure or 'is booting.'}")
        init = os.pidfd_open(self._pid)

        def enter() -> None:
            linux.setns(init, HOST_NAMESPACES)
            os.chdir("/root")
            execute(command, HOST_ENVIRONMENT, descriptors)

        try:
            return self._site.loop.spawn_in(init, enter, on_exit)
        finally:
            os.close(init)

    def _boot(self, report: int) -> None:
        site, host = self._site, self._host
        for part in site.parts:
            part.boot(site.lab, host, site.lab.files(host.name))
        if site.cgroup:
            cgroups.remove(site.cgroup / host.name)
            (site.cgroup / host.name).mkdir()
            cgroups.join(site.cgroup / host.name)
        linux.setns(site.network_namespace, linux.NEW_NET)
        linux.unshare(linux.NEW_UTS | linux.NEW_IPC | linux.NEW_CGROUP)
        socket.sethostname(host.name)
        mounts = {path: source for part in site.parts for path, source in part.mounts(site.lab, host).items()}
        rootfs.enter_root(site.lab, host, mounts)
        os.makedirs(f"/home/{ADMIN}", exist_ok=True)
        os.chown(f"/home/{ADMIN}", ADMIN_ID, ADMIN_ID)
        if site.lab.options.light:
            os.mkdir(SSHD_FOLDER)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then reaps orphans, which sleep would not.
            init = ["/usr/bin/sleep", "infinity"]
        else:
            init = ["/usr/lib/systemd/systemd", "--system", "--unit=multi-user.target", "--log-target=journal"]
        os.write(report, b".")
        execute(init, {"container": "lab"}, [site.null] * 3)

    def _stopped(self, status: int) -> None:
        self._pid, self._enterable = None, False
        # reboot(2) in a PID namespace ends its first process with SIGHUP, and a power-off with SIGINT.
        if self._boot_again or status == -signal.SIGHUP:
            self.power_on()
        else:
            self._failure = f"is off (status {status}). `railwright lab reboot {self._host.name}` turns it on."

    def _accept(self) -> None:
        connection, _ = self._listener.accept()
        if self._access == "closed" or not self._enterable:
            connection.close()
            return
        self._connections.add(connection)
        if self._access == "open":
            descriptors = [connection.fileno(), connection.fileno(), self._site.null]
            try:
                self.run(
                    ["/usr/sbin/sshd", "-i", "-E", "/var/log/auth.log"], descriptors, lambda _: self._close(connection)
                )
            except OSError:  # The host is going down.
                self._close(connection)

    def _close(self, connection: socket.socket) -> None:
        self._connections.discard(connection)
        connection.close()

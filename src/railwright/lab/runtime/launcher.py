"""Starts the supervisor in new namespaces, and stays outside them to clean up after it.

This is the only code that runs with real privilege. Arguments: DIRECTORY UID GID OWNER_PID (0 for none).
"""

import contextlib
import fcntl
import os
import select
import signal
import socket
import subprocess
import sys
from pathlib import Path

from railwright.lab.cluster import Cluster
from railwright.lab.files import replace_file
from railwright.lab.locking import open_lock
from railwright.lab.runtime import cgroups, linux
from railwright.lab.runtime.privileges import ID_COUNT, subordinate_ids
from railwright.lab.runtime.processes import fork
from railwright.lab.runtime.supervisor import Supervisor

# For a user without a range of their own: above those that useradd and systemd hand out.
SPARE_IDS = 0x7FF00000


def main() -> int:
    lab = Cluster(sys.argv[1])
    uid, gid, owner = map(int, sys.argv[2:])
    os.umask(0o022)
    fcntl.flock(open_lock(lab.layout.alive_lock), fcntl.LOCK_EX)
    started_reader, started = os.pipe()
    fork(lambda: _guard(lab, uid, gid, owner, started))
    os.close(started)
    return 0 if os.read(started_reader, 1) else 1


def _guard(lab: Cluster, uid: int, gid: int, owner: int, started: int) -> None:
    os.setsid()
    log = os.open(lab.layout.log("supervisor"), os.O_WRONLY | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    linux.adopt_orphans()
    watched = [os.pidfd_open(owner)] if owner else []
    parent = None if lab.options.light else cgroups.own_cgroup()
    cgroup = cgroups.create(parent, uid, gid) if parent else None
    try:
        if cgroup:
            replace_file(lab.layout.cgroup_record, str(cgroup))
        pid = _start_supervisor(lab, uid, gid, cgroup, started)
        os.close(started)
        supervisor = os.pidfd_open(pid)

        def stop(*_: object) -> None:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(supervisor, signal.SIGKILL)

        signal.signal(signal.SIGTERM, stop)
        select.select([supervisor, *watched], [], [])
        stop()
        os.waitpid(pid, 0)
    finally:
        if cgroup:
            cgroups.remove(cgroup)


def _start_supervisor(lab: Cluster, uid: int, gid: int, cgroup: Path | None, started: int) -> int:
    outside, inside = socket.socketpair()

    def enter_namespaces() -> None:
        outside.close()
        if cgroup:
            cgroups.join(cgroup)
        linux.unshare(linux.NEW_USER)
        inside.send(b".")
        if not inside.recv(1):
            return
        os.setgroups([])
        os.setresgid(0, 0, 0)
        os.setresuid(0, 0, 0)
        linux.make_inspectable()
        linux.unshare(linux.NEW_PID)
        pid = fork(lambda: Supervisor(lab, cgroup).serve(started))
        replace_file(lab.layout.supervisor_pid, str(pid))

    go_between = fork(enter_namespaces)
    inside.close()
    with outside:
        try:
            if outside.recv(1):
                _map_ids(go_between, uid, gid)
                outside.send(b".")
        finally:
            outside.shutdown(socket.SHUT_WR)
            _, status = os.waitpid(go_between, 0)
    if status:
        raise OSError("could not enter a new user namespace")
    return int(lab.layout.supervisor_pid.read_text())


def _map_ids(pid: int, uid: int, gid: int) -> None:
    """Root inside is the user outside, so the lab's files are the user's own."""
    for kind, own in (("uid", uid), ("gid", gid)):
        ranges = [(0, own, 1), (1, subordinate_ids(kind, uid) or SPARE_IDS, ID_COUNT - 1)]
        if os.geteuid() == 0:
            Path(f"/proc/{pid}/{kind}_map").write_text("".join(f"{a} {b} {count}\n" for a, b, count in ranges))
        else:
            subprocess.run([f"new{kind}map", str(pid), *(str(n) for entry in ranges for n in entry)], check=True)


if __name__ == "__main__":
    sys.exit(main())

"""Building, starting and removing a lab."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from railwright.lab.cabling import save_fabric
from railwright.lab.errors import LabError, LabUsageError
from railwright.lab.files import HostFiles
from railwright.lab.hosts import plan_hosts
from railwright.lab.inventory import Inventory
from railwright.lab.layout import Layout
from railwright.lab.locking import is_locked, locked, wait_until
from railwright.lab.options import LabOptions
from railwright.lab.packages import package_root
from railwright.lab.parts import Part, parts_for
from railwright.lab.runtime import privileges

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster


def bring_up(lab: Cluster, options: LabOptions, *, tied: bool, progress: Callable[[str], None]) -> None:
    _require_free(lab)
    route = privileges.choose_route(needs_cgroup=not options.light)
    if not options.light:
        privileges.check_inotify(len(plan_hosts(options)))
    parts = parts_for(options)
    packages = package_root((name for part in parts for name in part.packages(options)), progress)
    for part in parts:
        part.fetch(progress)
    _claim(lab)
    try:
        with locked(lab.layout.marker), _umask(0o022):
            _build(lab, options, parts, packages)
            route.launch(lab.layout, owner=os.getpid() if tied else None)
        lab.wait_for_hosts()
        inventory = Inventory()
        for part in parts:
            part.inventory(lab, inventory)
        inventory.write(lab.inventory)
        for part in parts:
            part.ready(lab)
    except BaseException as error:
        logs = _log_tails(lab.layout)
        take_down(lab)
        if isinstance(error, LabError | OSError):
            raise LabError(f"The lab did not start. {error}{logs}") from error
        raise


def take_down(lab: Cluster) -> bool:
    layout = lab.layout
    if not layout.marker.exists():
        return False
    if lab.is_running:
        _stop(lab)
    privileges.remove_leftover_cgroup(layout)
    try:
        _remove_files(layout)
    except OSError as error:
        raise LabError(f"The lab has stopped, but {layout.directory} could not be cleared: {error}") from None
    with contextlib.suppress(OSError):  # Files that the user put there stay, and so does their folder.
        layout.directory.rmdir()
    return True


def _require_free(lab: Cluster) -> None:
    if lab.is_running:
        raise LabUsageError(
            f"A lab is already running in {lab.directory}. End it with `railwright lab down`, or give another --dir."
        )
    if lab.directory.exists() and not lab.directory.is_dir():
        raise LabUsageError(f"{lab.directory} is not a folder.")
    if is_locked(lab.layout.marker):
        raise LabUsageError(f"A lab is starting in {lab.directory}. Wait for it, or give another --dir.")
    taken = [path.name for path in lab.layout.contents if os.path.lexists(path)]
    if taken and not lab.layout.marker.exists():
        raise LabUsageError(f"{lab.directory} is not a lab, and already has {', '.join(taken)}. Give another --dir.")
    # The lab makes its folder private, which must not happen to one that is in use, such as /tmp.
    if lab.directory.exists() and lab.directory.stat().st_mode & 0o077 and any(lab.directory.iterdir()):
        raise LabUsageError(f"{lab.directory} holds other files. Give a new or empty folder as --dir.")
    if any(character in str(lab.directory) for character in '"%$\\\n{'):
        raise LabUsageError(f"SSH or Ansible would misread the path {lab.directory}. Give a --dir with a simpler name.")


def _claim(lab: Cluster) -> None:
    """Clear away a lab that crashed, then take the folder."""
    _require_free(lab)
    take_down(lab)
    try:
        lab.directory.mkdir(parents=True, exist_ok=True)
        lab.layout.marker.touch(exist_ok=False)
        # Hosts have folders that anyone may write, and keys that let anyone in.
        lab.directory.chmod(0o700)
    except OSError as error:
        raise LabUsageError(f"Cannot keep a lab in {lab.directory}: {error.strerror}.") from None


def _build(lab: Cluster, options: LabOptions, parts: list[Part], packages: Path) -> None:
    layout = lab.layout
    for folder in (layout.model, layout.run, layout.logs, layout.shared, layout.hosts):
        folder.mkdir()
    layout.shared.chmod(0o777)
    layout.packages.symlink_to(packages)
    layout.options.write_text(json.dumps(asdict(options)))
    lab.simulator.create()
    save_fabric(lab, lab.designed_fabric)
    for part in parts:
        part.prepare(lab)
    for host in lab.hosts.values():
        files = HostFiles(layout.host_root(host.name))
        for part in parts:
            part.install(lab, host, files)


def _stop(lab: Cluster) -> None:
    """The supervisor is the first process of the lab's PID namespace, so the kernel ends the rest with it."""
    record = lab.layout.supervisor_pid
    wait_until(lambda: record.exists() or not lab.is_running, "the lab to finish starting", timeout=30)
    if os.geteuid():
        with contextlib.suppress(LabError):
            lab.control.request("hand-back-files", timeout=30)
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        pid = int(record.read_text())
        if os.fsencode(lab.directory) in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not lab.is_running, "the lab's processes to end")


def _remove_files(layout: Layout) -> None:
    # The overlay file system leaves its work folders with no permissions at all.
    for pattern in ("work", "work/incompat", "work/incompat/volatile"):
        for work in layout.hosts.glob(f"*/overlay/{pattern}"):
            work.chmod(0o700)
    # Some disks take milliseconds over each folder, and a host's sysfs has hundreds.
    with ThreadPoolExecutor(32) as pool:
        for pattern in ("*/root/sys/devices/pci*", "*/root/*", "*"):
            list(pool.map(_remove, list(layout.hosts.glob(pattern))))
    for path in layout.contents:
        _remove(path)


def _remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    else:
        shutil.rmtree(path)


def _log_tails(layout: Layout) -> str:
    tails = {log.stem: log.read_text(errors="replace").splitlines()[-8:] for log in layout.logs.glob("*.log")}
    return "".join(f"\n{name}: {line}" for name, lines in tails.items() for line in lines)


@contextlib.contextmanager
def _umask(mask: int) -> Iterator[None]:
    previous = os.umask(mask)
    try:
        yield
    finally:
        os.umask(previous)

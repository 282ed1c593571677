"""The system calls that Python 3.11 lacks."""

import ctypes
import os
from pathlib import Path

NEW_MOUNT = 0x00020000
NEW_CGROUP = 0x02000000
NEW_UTS = 0x04000000
NEW_IPC = 0x08000000
NEW_USER = 0x10000000
NEW_PID = 0x20000000
NEW_NET = 0x40000000

_READ_ONLY = 0x1
_REMOUNT = 0x20
_BIND = 0x1000
_RECURSIVE = 0x4000
_PRIVATE = 0x40000
_DETACH = 0x2
_SET_DUMPABLE = 4
_SET_CHILD_SUBREAPER = 36

_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int, what: str) -> None:
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{what}: {os.strerror(code)}")


def unshare(namespaces: int) -> None:
    _check(_libc.unshare(namespaces), "unshare")


def setns(descriptor: int, namespaces: int) -> None:
    _check(_libc.setns(descriptor, namespaces), "setns")


def adopt_orphans() -> None:
    _check(_libc.prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0), "prctl")


def make_inspectable() -> None:
    """A change of user id hands /proc/self to the machine's root; take it back."""
    _check(_libc.prctl(_SET_DUMPABLE, ctypes.c_ulong(1), 0, 0, 0), "prctl")


def _mount(source: Path | str, target: Path | str, kind: str, flags: int, options: str = "") -> None:
    result = _libc.mount(
        os.fsencode(source), os.fsencode(target), kind.encode(), ctypes.c_ulong(flags), options.encode()
    )
    _check(result, f"mount {source} on {target}")


def mount(kind: str, target: Path | str, options: str = "") -> None:
    _mount(kind, target, kind, 0, options)


def bind(source: Path | str, target: Path | str, *, read_only: bool = False) -> None:
    _mount(source, target, "", _BIND)
    if read_only:
        # A user namespace may not drop these flags from a mount that it inherited.
        kept = os.statvfs(target).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
        _mount(source, target, "", _BIND | _REMOUNT | _READ_ONLY | kept)


def private_mounts() -> None:
    """Move to a mount namespace whose changes nobody else sees."""
    unshare(NEW_MOUNT)
    _mount("none", "/", "", _RECURSIVE | _PRIVATE)


def switch_root(root: Path) -> None:
    """Make `root` the root, and let go of the machine's file systems."""
    os.chdir(root)
    _check(_libc.pivot_root(b".", b"."), "pivot_root")
    _check(_libc.umount2(b".", _DETACH), "umount")
    os.chdir("/")

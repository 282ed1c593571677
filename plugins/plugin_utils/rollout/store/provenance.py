"""Who ran a rollout, and from which inventory."""

from __future__ import annotations

import contextlib
import functools
import getpass
import os
import pwd
import re
import socket
import subprocess
from pathlib import Path

LOGIN_UID = Path("/proc/self/loginuid")


@functools.cache
def operator() -> str:
    return f"{_person()}@{socket.gethostname()}"


def _person() -> str:
    """The kernel remembers who logged in, through any `sudo su -`, which forgets SUDO_USER."""
    if os.environ.get("SUDO_USER", "root") != "root":
        return os.environ["SUDO_USER"]
    with contextlib.suppress(OSError, ValueError, KeyError, OverflowError):  # A service has no login.
        return pwd.getpwuid(int(LOGIN_UID.read_text())).pw_name
    with contextlib.suppress(KeyError, OSError):  # A container's user may have no name.
        return getpass.getuser()
    return str(os.getuid())


def inventory_commit(folder: str) -> str | None:
    """With -dirty after it if the folder has changes that are not committed. None outside git."""
    status = ["git", "--no-optional-locks", "-C", folder, "status", "--porcelain=v2", "--branch"]
    try:
        done = subprocess.run([*status, "--", ".", ":!.railwright"], capture_output=True, timeout=10, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return None
    commit = re.search(rb"(?m)^# branch\.oid ([0-9a-f]+)$", done.stdout)
    return commit[1].decode() + "-dirty" * bool(re.search(rb"(?m)^[^#\n]", done.stdout)) if commit else None

"""Keeps a rehearsal's OpenSM away from real InfiniBand ports.

OpenSM reaches the simulator through a preloaded library. The loader only warns when a preload fails, and OpenSM would
then open a real port and take over a production fabric. So the preload is never trusted: the ports must be gone.
"""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .errors import RehearsalError

DEVICE_FOLDERS = ("/dev/infiniband", "/sys/class/infiniband", "/sys/class/infiniband_mad")

# All of /dev goes, so that a driver that is loaded meanwhile brings no device, and syslog hears of no new master.
_HIDE = "mount -t tmpfs -o ro none /dev; [ ! -d /sys/class ] || mount -t tmpfs -o ro none /sys/class; "
# Every start checks for itself, in the very process that then becomes the program.
_CHECK_AND_RUN = (
    f"for device in {' '.join(f'{folder}/*' for folder in DEVICE_FOLDERS)}; do"
    ' if [ -e "$device" ]; then echo "$device is within reach" >&2; exit 125; fi; done; exec "$@"'
)
_WAYS = (
    ("unshare", "--user", "--map-root-user", "--mount", "sh", "-ec", _HIDE + _CHECK_AND_RUN, "sh"),
    ("unshare", "--mount", "sh", "-ec", _HIDE + _CHECK_AND_RUN, "sh"),
    # Where namespaces are forbidden, as in most containers, this passes only on a machine with no InfiniBand.
    ("sh", "-ec", _CHECK_AND_RUN, "sh"),
)
ENVIRONMENT = {"PATH": os.pathsep.join(("/usr/bin", "/bin", "/usr/sbin", "/sbin")), "LC_ALL": "C"}


def confinement(folder: Path) -> Sequence[str]:
    """The words to put before a command, so that it runs with no InfiniBand device in reach or not at all."""
    refusals = []
    for way in _WAYS:
        try:
            done = subprocess.run(
                [*way, "true"], env=ENVIRONMENT, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=60
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            refusals.append(str(error))
            continue
        if done.returncode == 0:
            return way
        refusals.append(done.stderr.decode(errors="replace").strip() or f"{way[0]} failed")
    raise RehearsalError(
        f"Refusing to start OpenSM: {refusals[-1]}, and it cannot be hidden ({refusals[0]})."
        " Rehearse on a machine with no InfiniBand adapter, or allow user namespaces on this one."
    )

"""The commands that a site adds to the gate."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from . import checks

UNKNOWN_STATUS = 4


def run_site_check(host: Host, argv: Sequence[str], timeout: int) -> Finding:
    # Only the program is named, since its arguments may hold a secret.
    try:
        done = host.run(argv, timeout=timeout)
    except HostError as error:
        return checks.SITE("unknown", str(error), subject=argv[0])
    if done.returncode == 0:
        return checks.SITE("ok", "It passed.", subject=argv[0])
    return checks.SITE(
        "unknown" if done.returncode == UNKNOWN_STATUS else "fault", done.last_line[:300], subject=argv[0]
    )

"""The locked-memory limit of the running slurmd, which its jobs inherit."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Optional

from ..core.findings import Finding
from ..core.host import Host
from . import checks

MEBIBYTE = 2**20
_PID_LISTS = (
    "/run/slurmd.pid",
    "/run/slurm/slurmd.pid",
    "/sys/fs/cgroup/system.slice/slurmd.service/cgroup.procs",
)


def judge_memlock(host: Host, minimum: Optional[int]) -> list[Finding]:
    """Returns no finding if slurmd is not running. `minimum` is in MiB; None requires that there is no limit."""
    pid = _slurmd_among(host, (pid for path in _PID_LISTS for pid in (host.read_attribute(path) or "").split()))
    if pid is None and host.which("slurmd"):
        pid = _slurmd_among(host, host.list_directory("/proc"))
    if pid is None:
        return []
    # A job can raise its own limit as far as the hard one.
    limit = re.search(
        r"^Max locked memory +\S+ +(unlimited|[0-9]+)", host.read_attribute(f"/proc/{pid}/limits") or "", re.M
    )
    if limit is None:
        return [checks.MEMLOCK("unknown", "The limits of slurmd cannot be read.", fix="Run with become.")]
    if limit[1] == "unlimited" or (minimum is not None and int(limit[1]) >= minimum * MEBIBYTE):
        return [checks.MEMLOCK("ok", "The locked-memory limit of slurmd is high enough.")]
    return [
        checks.MEMLOCK(
            "fault",
            "The locked-memory limit of slurmd is too low, so jobs can fail to register RDMA buffers.",
            subject="slurmd",
            expected="unlimited" if minimum is None else f"{minimum} MiB or more",
            actual=f"{int(limit[1]) / MEBIBYTE:g} MiB",
        )
    ]


def _slurmd_among(host: Host, pids: Iterable[str]) -> Optional[str]:
    return next((pid for pid in pids if pid.isdigit() and host.read_attribute(f"/proc/{pid}/comm") == "slurmd"), None)

"""The locked-memory limit of jobs: slurmd's, now and after its next start, or that of the shell that submits them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Optional

from ..core.findings import Finding
from ..core.host import Host
from ..core.services import show
from ..core.unit_files import read_unit_files
from . import checks
from .slurm_conf import propagates_memlock

MEBIBYTE = 2**20
_LIMITS = "/etc/security/limits"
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
    needed = math.inf if minimum is None else minimum * MEBIBYTE
    expected = "unlimited" if minimum is None else f"{minimum} MiB or more"
    if (now := _bytes(limit[1])) < needed:
        message = "The locked-memory limit of slurmd is too low, so jobs can fail to register RDMA buffers."
        return [checks.MEMLOCK("fault", message, subject="slurmd", expected=expected, actual=_shown(now))]
    if (later := _at_next_boot(host)) < needed:
        message = "The locked-memory limit of slurmd will be too low after its next start."
        return [checks.MEMLOCK("fault", message, subject="slurmd", expected=expected, configured=_shown(later))]
    propagates = propagates_memlock(host, pid)
    if propagates is False:
        return [checks.MEMLOCK("ok", "The locked-memory limit of slurmd is high enough, and jobs get it.")]
    fix = "Set PropagateResourceLimitsExcept=MEMLOCK in slurm.conf, so that jobs get the limit of slurmd."
    if propagates is None:
        message = "No slurm.conf was found to show that jobs get the locked-memory limit of slurmd, which is enough."
        return [checks.MEMLOCK("advice", message, subject="slurm.conf", fix=fix)]
    message = "Jobs get the locked-memory limit of the shell that submits them"
    if (of_logins := _of_logins(host)) < needed:
        message += ", and that of a login here is too low."
        return [checks.MEMLOCK("fault", message, subject="login", expected=expected, actual=_shown(of_logins), fix=fix)]
    message += ". That of a login here is high enough; the login hosts were not read."
    return [checks.MEMLOCK("advice", message, subject="login", fix=fix)]


def _of_logins(host: Host) -> float:
    """The soft limit that pam_limits gives everyone or some group, or else the one that sshd has from systemd."""
    names = [name for name in host.list_directory(f"{_LIMITS}.d") if name.endswith(".conf")]
    text = "\n".join(host.read_text(path) or "" for path in (f"{_LIMITS}.conf", *(f"{_LIMITS}.d/{n}" for n in names)))
    by_domain = dict(re.findall(r"(?m)^[ \t]*(\*|@\S+)[ \t]+(?:soft|-)[ \t]+memlock[ \t]+([-\w]+)", text))
    if by_domain:
        return max(_bytes(f"{kibibytes}K") for kibibytes in by_domain.values())
    return min((_bytes(value) for _, value in show(host, None, "DefaultLimitMEMLOCKSoft")), default=math.inf)


def _at_next_boot(host: Host) -> float:
    """As its unit sets it. Where a script starts slurmd, that may raise it, and only the running one can tell."""
    files = read_unit_files(host, "slurmd")
    if not any(each.value.split()[0].endswith("/slurmd") for each in files.listed("ExecStart")):
        return math.inf
    lines = [each.value for each in files.listed("LimitMEMLOCK")]
    lines = lines or [value for _, value in show(host, None, "DefaultLimitMEMLOCK")]
    return _bytes(lines[-1].rpartition(":")[2]) if lines else math.inf


def _bytes(limit: str) -> float:
    number = re.fullmatch(r"([0-9]{1,20})([KMGTPE]?)B?", limit)
    return int(number[1]) * 1024.0 ** " KMGTPE".index(number[2] or " ") if number else math.inf


def _shown(limit: float) -> str:
    return f"{limit / MEBIBYTE:g} MiB"


def _slurmd_among(host: Host, pids: Iterable[str]) -> Optional[str]:
    return next((pid for pid in pids if pid.isdigit() and host.read_attribute(f"/proc/{pid}/comm") == "slurmd"), None)

"""What the slurm.conf of a running slurmd says of limits. Asking slurmctld from every node at once would load it."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from typing import Optional

from ..core.host import Host

# The last is where slurmd keeps the controller's copy on a cluster without config files.
_USUAL = ("/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/run/slurm/conf/slurm.conf")
_DEEPEST_INCLUDE = 8


def propagates_memlock(host: Host, slurmd: str) -> Optional[bool]:
    """Whether a job gets the submitting shell's limit, as it does by default. None if no slurm.conf is found."""
    path = next((path for path in _candidates(host, slurmd) if host.path(path).is_file()), None)
    if path is None:
        return None
    text = "\n".join(_lines(host, path, _DEEPEST_INCLUDE)).upper()
    lists = dict(re.findall(r'(?:^|\s)PROPAGATERESOURCELIMITS(EXCEPT)?[ \t]*=[ \t]*"?([\w,]*)', text))
    if "EXCEPT" in lists:
        return not re.search("MEMLOCK|ALL", lists["EXCEPT"])
    return bool(re.search("MEMLOCK|ALL", lists.get("", "ALL")))


def _candidates(host: Host, slurmd: str) -> Iterator[str]:
    yield from re.findall(r"\0-f\0?(/[^\0]+)", host.read_attribute(f"/proc/{slurmd}/cmdline") or "")
    yield from re.findall(r"(?:^|\0)SLURM_CONF=(/[^\0]+)", host.read_attribute(f"/proc/{slurmd}/environ") or "")
    program = os.path.realpath(host.path(f"/proc/{slurmd}/exe"))
    yield posixpath.join(posixpath.dirname(posixpath.dirname(program)), "etc/slurm.conf")
    yield from _USUAL


def _lines(host: Host, path: str, depth: int) -> Iterator[str]:
    for line in (host.read_text(path) or "").splitlines():
        setting = line.partition("#")[0]
        if included := re.match(r"(?i)\s*include\s+(\S+)", setting):
            yield from _lines(host, posixpath.join(posixpath.dirname(path), included[1]), depth - 1) if depth else ()
        else:
            yield setting

"""The table of known error lines, a file for each program."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import Optional

from .diagnostics import DIAGNOSTICS
from .ibdiagnet import IBDIAGNET
from .kernel import KERNEL
from .known import KnownError, Program
from .nccl import NCCL
from .opensm import OPENSM
from .perftest import PERFTEST
from .sharp import SHARP
from .shells import SHELLS
from .ucx import UCX
from .verbs import VERBS

# What may write to the log of a job.
OF_A_JOB = (VERBS, SHARP, NCCL, UCX, KERNEL)
OF_PERFTEST = (VERBS, PERFTEST, KERNEL)
OF_OPENSM = (OPENSM, VERBS, DIAGNOSTICS, KERNEL)
OF_IBDIAGNET = (IBDIAGNET, VERBS, DIAGNOSTICS, KERNEL)
PROGRAMS = (*OF_A_JOB, PERFTEST, OPENSM, IBDIAGNET, DIAGNOSTICS, SHELLS)
UNLISTED = frozenset(error for program in PROGRAMS for error in program.unlisted)
# The common characters of a log. All others are rarer still.
_RAREST_FIRST = "_ybvwxkgfhpmudclrsnoiate-:.5 "


def look_up(line: str, programs: Sequence[Program]) -> Optional[KnownError]:
    if not _any_mark(tuple(programs)).search(line):
        return None
    marked = [program for program in programs if any(mark in line for mark in program.marks)]
    listed = [error for program in marked for error in program.known]
    others = [error for program in marked for error in program.unlisted]
    return next((error for error in listed + others if error.regex.search(line)), None)


@functools.cache
def _any_mark(programs: tuple[Program, ...]) -> re.Pattern[str]:
    return re.compile("|".join(_from_rarest(mark) for program in programs for mark in program.marks))


def _from_rarest(mark: str) -> str:
    """A search pauses at every character that starts a mark. So start with the rarest, and look back from there."""
    at = min(range(len(mark)), key=lambda index: _RAREST_FIRST.find(mark[index]))
    return f"{re.escape(mark[at])}(?<={re.escape(mark[: at + 1])}){re.escape(mark[at + 1 :])}"

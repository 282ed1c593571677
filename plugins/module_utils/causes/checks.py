"""The check on error lines."""

from __future__ import annotations

from ..core.findings import Check

ERROR = Check(
    "log.error",
    "The log holds no error line of NCCL, UCX, perftest, SHARP, OpenSM, a fabric tool or the kernel that matters.",
    "Follow the finding's own fix, which lists the likely causes in order.",
)

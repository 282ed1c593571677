"""What a parallel shell says when the output that it gathered lacks a host."""

from __future__ import annotations

from .known import Effect, KnownError, Program

_FAILED = KnownError(
    r"\b(?:clush|pdsh@\S+): .{1,1000} exited with exit code [1-9]",
    Effect.UNCLEAR,
    "The command failed on some hosts, so their output may be missing.",
    ("the host is down, or refuses the login", "the command is not installed there, or needs root"),
    "Run it again on those hosts.",
    "ClusterShell: CLI/Clush.py; published output of pdsh",
    r"(?:clush|pdsh@\S+): ([^\s:]+)",
)

SHELLS = Program("clush and pdsh", ("exited with exit code",), (_FAILED,))

"""The errors that reach an operator. Each message names the cause and the fix."""

from __future__ import annotations


class RailwrightError(Exception):
    """An expected failure, shown as its message and never as a traceback."""


class InputError(RailwrightError):
    """A variable, option or file is wrong. Nothing has been changed."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class HostError(RailwrightError):
    """A file, register or program on a host could not be read, written or run."""

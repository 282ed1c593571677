"""What the table of known error lines is made of."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Optional


class Effect(IntEnum):
    """What a line does to a verdict. The likeliest first cause of a failure comes first."""

    # A fault, even if the program went on.
    BREAKS = 1
    # A fault too, but any line that BREAKS explains it.
    FOLLOWS = 2
    # A fault, unless the program got to its end all the same.
    STOPS = 3
    # Unknown, unless the program got to its end.
    UNCLEAR = 4
    # Like STOPS, but any other fault explains it.
    ECHOES = 5
    WARNS = 6


@dataclass(frozen=True, eq=False)
class KnownError:
    # Searched for anywhere in a line.
    pattern: str
    effect: Effect
    meaning: str
    # The likeliest first.
    causes: tuple[str, ...]
    # What to do next. It ends with a command wherever one helps.
    next_step: str
    # Where the program prints it, or else the document that shows it.
    source: str
    # A pattern whose group finds the device, peer or path that the line is about.
    about: Optional[str] = None

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    @property
    def fix(self) -> str:
        if not self.causes:
            return self.next_step
        heading = "Likely causes, in order" if len(self.causes) > 1 else "Likely cause"
        return f"{heading}: {'; '.join(self.causes)}. {self.next_step}"


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    # Every line below holds one of these. Looking for them first keeps a long log quick to read.
    marks: tuple[str, ...]
    # The first that matches counts.
    known: tuple[KnownError, ...]
    # The program's other errors and warnings, which can only be quoted.
    unlisted: tuple[KnownError, ...] = ()


def unlisted(pattern: str, effect: Effect, program: str, source: str) -> KnownError:
    what = "a warning" if effect == Effect.WARNS else "an error"
    meaning = f"{program} logged {what} that Railwright has no cause for."
    return KnownError(pattern, effect, meaning, (), "Read the lines round it in the log.", source)

"""What `railwright inspect` needs to know about one kind of saved file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ansible_collections.railwright.fabric.plugins.module_utils.causes.known import Program
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.settings import Settings, parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.validation.judge_peers import Figures
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report

MEBIBYTE = 2**20


@dataclass(frozen=True)
class Saved:
    """A saved file, which can be read more than once."""

    name: str
    # As a person sees it: unzipped and decoded, with no colour codes, and each line without its ending.
    lines: Callable[[], Iterator[str]]
    # As a program would read it, unzipped only. For config files, where a CR or a byte-order mark is a finding.
    raw: Callable[[], bytes]
    # Railwright variables given with -e, such as acs_policy or firmware_minimum.
    variables: Mapping[str, Any] = field(default_factory=dict)
    # Benchmarks add theirs here, to be compared once every file has been read.
    figures: Figures = field(default_factory=Figures)

    def role(self, role: str) -> dict[str, Any]:
        """The given variables of one role, as its options."""
        prefix = f"{role}_"
        return {name.removeprefix(prefix): value for name, value in self.variables.items() if name.startswith(prefix)}

    def opensm_settings(self) -> Settings:
        return parse_settings({**self.role("opensm"), "sharp_state": self.variables.get("sharp_state")})


@dataclass(frozen=True)
class Kind:
    """A module in `kinds/` lists its own in KINDS."""

    name: str
    description: str
    # How well the first lines match this kind: 0 not at all, 1 possibly, 2 by a mark that only this kind has.
    recognise: Callable[[list[str]], int]
    # Raises InputError when the file holds nothing of this kind. A cut-off file is never a pass.
    judge: Callable[[Saved], Report]
    size_limit: int = 64 * MEBIBYTE
    # Matches the start of a line, less its indentation, that only this kind has. It finds the kind's part in a file of
    # several commands' output. Where what it captures comes again, the command was run again.
    mark: re.Pattern[str] | None = None
    # For a kind that can only be judged as a whole file: a line by which it shows among other output.
    trace: re.Pattern[str] | None = None
    # Matches the start of a line of this kind that may show a fault, where it has strayed into another kind's part.
    scrap: re.Pattern[str] | None = None
    # A log's judge reads launchers' prefixes itself, and takes any number of runs.
    is_log: bool = False
    # The programs whose error lines its judge weighs. Those of the others are judged apart.
    reads: tuple[Program, ...] = ()
    # The kinds whose lines turn up in this one's output, and are judged with it unless they surely stand alone.
    carries: tuple[str, ...] = ()


def by_mark(mark: re.Pattern[str]) -> Callable[[list[str]], int]:
    """A `recognise` for a kind that has nothing but its mark to go by."""
    return lambda lines: 2 * any(mark.match(line.lstrip()) for line in lines)

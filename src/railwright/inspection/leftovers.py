"""What a file holds beside the output that its judges have read."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Iterator, Sequence

from ansible_collections.railwright.fabric.plugins.module_utils.causes.known import Effect, Program
from ansible_collections.railwright.fabric.plugins.module_utils.causes.table import PROGRAMS, look_up
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.module_utils.validation.nccl_log import is_log_line
from ansible_collections.railwright.fabric.plugins.module_utils.validation.output import (
    LONGEST_LINE,
    Quote,
    launch_failed,
)

from .kind import Kind
from .kinds.error_lines import errors_among
from .node.checks import WHOLE
from .parts import LABEL, LONGEST_MARK, Part

_FIX = "Save each to a file of its own, and give all the files."


def stray_errors(parts: Sequence[Part], head: Sequence[str]) -> list[Finding]:
    """Error lines of a program that the judge of their part does not know."""
    reads = {number: part.kind.reads for part in parts if part.kind.reads for number in part.numbers}
    return errors_among(line if _is_stray(line, reads.get(number, ())) else "" for number, line in enumerate(head))


def _is_stray(line: str, read: tuple[Program, ...]) -> bool:
    """The other programs are asked first, since few lines of a long log have one of their marks."""
    return look_up(line, _all_but(read)) is not None and not (read and look_up(line, read))


@functools.cache
def _all_but(programs: tuple[Program, ...]) -> tuple[Program, ...]:
    return tuple(program for program in PROGRAMS if program not in programs)


def scraps(parts: Sequence[Part], head: Sequence[str], kinds: Collection[Kind]) -> Iterator[Finding]:
    """Lines that may show a fault, and that no judge of their kind was given."""
    first: dict[str, int] = {}
    for part in parts:
        # A log's judge reads every label itself.
        sought = [(kind, kind.scrap) for kind in kinds if kind.scrap and not (kind is part.kind and kind.is_log)]
        any_scrap = re.compile(rf"(?:{LABEL.pattern})?\s*+(?:{'|'.join(scrap.pattern for _, scrap in sought)})")
        for number in part.numbers:
            line = head[number][:LONGEST_MARK]
            if not any_scrap.match(line):
                continue
            label = found[0] if (found := LABEL.match(line)) else ""
            for kind, scrap in sought:
                labels = {"", label} - ({part.label} if kind is part.kind else set())
                if any(scrap.match(line.removeprefix(each).lstrip()) for each in labels):
                    first.setdefault(kind.name, number + 1)
    return (_not_judged(f"a scrap of output of kind {name}", number) for name, number in first.items())


def failed_launch(head: Sequence[str]) -> Iterator[Finding]:
    """For a file in which no judge found anything amiss."""
    for number, line in enumerate(head, 1):
        if not is_log_line(line) and launch_failed(line[:LONGEST_LINE]):
            message = "A command failed, so its output may be missing."
            yield WHOLE("unknown", message, actual=str(Quote(number, line)), fix="Run it again, and give its output.")
            return


def files_among(head: Sequence[str], kinds: Collection[Kind]) -> Iterator[Finding]:
    """Of these kinds, those that can be judged only as a whole file, where they stand among other output."""
    for kind in kinds:
        if kind.trace and (number := _first(kind.trace, head)):
            yield _not_judged(f"a file of kind {kind.name}", number)


def output_beside(kind: Kind, head: Sequence[str], kinds: Collection[Kind]) -> Iterator[Finding]:
    """Other output in a file that was judged as a whole. No line is quoted, since such files hold keys."""
    others = [other for other in kinds if other is not kind]
    lines = ["" if line.lstrip().startswith("#") else line for line in head]
    yield from files_among(lines, others)
    for other in others:
        if other.mark and (number := _first(other.mark, lines)):
            yield _not_judged(f"output of kind {other.name}", number)
    for number, line in enumerate(lines, 1):
        if (error := look_up(line, PROGRAMS)) and error.effect != Effect.WARNS:
            yield _not_judged("an error line", number)
            return


def _first(pattern: re.Pattern[str], lines: Sequence[str]) -> int | None:
    return next((number for number, line in enumerate(lines, 1) if pattern.match(line[:LONGEST_MARK].lstrip())), None)


def _not_judged(what: str, number: int) -> Finding:
    return WHOLE("unknown", f"The file also holds {what}, which was not judged.", actual=f"line {number}", fix=_FIX)

"""Splits a file that holds the output of several commands, or of one command on several hosts."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from .kind import MEBIBYTE, Kind

# Parts are looked for in this much of a file. The rest goes to its last log, or else to its last part.
_MOST_LINES, _MOST_CHARACTERS = 100_000, 8 * MEBIBYTE
_MOST_PARTS = 20_000
LONGEST_MARK = 400
# Of pdsh, clush and srun --label, or of a quoted reply.
LABEL = re.compile(r"\s*(?:(?:> ?)+|([\w.-]+): )")
_PROMPT = re.compile(r"(?:\(\S+\) )?(?:\[?[\w.-]+@[^$#]{1,200}[$#]|[$+]+) \S")


@dataclass(eq=False)
class Part:
    kind: Kind
    # What stands before each of its lines.
    label: str = ""
    # Its lines, counted from 0.
    numbers: list[int] = field(default_factory=list)
    takes_the_rest: bool = False
    # What its kind's mark has captured.
    captured: set[str] = field(default_factory=set)

    @property
    def host(self) -> str | None:
        """A label that is only a number is a rank."""
        name = self.label.strip(": >")
        return name if name and not name.isdigit() else None

    def of(self, head: Sequence[str]) -> Iterator[str]:
        """Its lines among the first of the file. A log quotes them by number, so it gets blanks for all others."""
        own = {number: head[number].removeprefix(self.label) for number in sorted(self.numbers)}
        return (own.get(number, "") for number in range(len(head))) if self.kind.is_log else iter(own.values())


def head_of(lines: Iterable[str]) -> list[str]:
    head, size = [], 0
    for line in itertools.islice(lines, _MOST_LINES):
        head.append(line)
        if (size := size + len(line)) > _MOST_CHARACTERS:
            break
    return head


def split(head: list[str], kinds: Iterable[Kind]) -> list[Part]:
    splitter = _Splitter([kind for kind in kinds if kind.mark])
    for number, line in enumerate(head):
        splitter.read(number, line)
    return _without_passengers(splitter.finish(), head)


@dataclass
class _Stream:
    """The lines that have one label."""

    current: Part | None = None
    latest: dict[str, Part] = field(default_factory=dict)
    # Lines that belong to whichever part comes next: those before the first, and those from a prompt on.
    waiting: list[int] = field(default_factory=list)


class _Splitter:
    def __init__(self, kinds: Sequence[Kind]) -> None:
        self._kinds = {f"k{index}": kind for index, kind in enumerate(kinds)}
        marks = (f"(?P<{group}>{kind.mark.pattern})" for group, kind in self._kinds.items() if kind.mark)
        self._any_mark = re.compile("|".join(marks) or "(?!)")
        self._streams = {"": _Stream()}
        self._parts: list[Part] = []

    def read(self, number: int, line: str) -> None:
        label, kind = "", self._kind_of(line)
        if kind is None and (labelled := LABEL.match(line)):
            kind = self._kind_of(line[labelled.end() :])
            # "State: Active" looks labelled too, so a label counts only once a mark has been seen after it.
            if not kind.is_log if kind else labelled[0] in self._streams:
                label, line = labelled[0], line[labelled.end() :]
        stream = self._streams.get(label) or self._streams.setdefault(label, _Stream())
        if kind:
            stream.current = self._part_for(stream, kind, label, line)
            stream.current.numbers += [*stream.waiting, number]
            stream.waiting = []
        elif stream.current is None or stream.waiting or _PROMPT.match(line):
            stream.waiting.append(number)
        else:
            stream.current.numbers.append(number)

    def finish(self) -> list[Part]:
        for stream in self._streams.values():
            if last := stream.current or next(reversed(self._parts), None):
                last.numbers += stream.waiting
        if self._parts:
            logs = [part for part in self._parts if part.kind.is_log]
            max(logs or self._parts, key=lambda part: max(part.numbers)).takes_the_rest = True
        return self._parts

    def _kind_of(self, line: str) -> Kind | None:
        found = self._any_mark.match(line[:LONGEST_MARK].lstrip())
        return self._kinds[str(found.lastgroup)] if found else None

    def _part_for(self, stream: _Stream, kind: Kind, label: str, line: str) -> Part:
        found = kind.mark.match(line.lstrip()) if kind.mark and kind.mark.groups else None
        captured = set(filter(None, found.groups())) if found else set()
        part = stream.latest.get(kind.name)
        if part is None or (part.captured & captured and len(self._parts) < _MOST_PARTS):
            part = stream.latest[kind.name] = Part(kind, label)
            self._parts.append(part)
        part.captured |= captured
        return part


def _without_passengers(parts: list[Part], head: list[str]) -> list[Part]:
    """NCCL's lines round the table of an MPI benchmark, for example, are no part of their own."""
    kept = list(parts)
    for part in (each for each in parts if each.kind.is_log):
        carrier = next((each for each in kept if part.kind.name in each.kind.carries), None)
        if carrier and part.kind.recognise([head[number] for number in carrier.numbers + part.numbers]) < 2:
            carrier.numbers += part.numbers
            carrier.takes_the_rest |= part.takes_the_rest
            kept.remove(part)
    return kept

"""One environment file: Railwright's keys first, each under a comment with its reason, then the site's own lines."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Optional

from ..core.keyed import Syntax
from .formats import CONF, MOUNT, NAME, OPTIONAL, Format
from .reading import split_lines

# No comment has an equals sign: before 2.26, NCCL would set a variable from it.
HEADER = "# Railwright's nccl role writes the keys that are marked with its name. Change those in the inventory."
_MARK = re.compile(rf"# ({NAME}) \(Railwright\): (.*?)\r?")


@dataclass(frozen=True)
class ManagedKey:
    value: str
    reason: str


@dataclass
class Model:
    """What every file should say."""

    entries: dict[str, ManagedKey] = field(default_factory=dict)
    # Keys to remove, even if the site wrote them.
    removed: set[str] = field(default_factory=set)
    # Keys that depend on something undeclared or unknown. They are neither added nor removed.
    undecided: set[str] = field(default_factory=set)


class Document:
    def __init__(self, text: Optional[str], kind: Format) -> None:
        self.text = text
        self.kind = kind
        self._lines = split_lines(text or "")
        self.values = kind.values(text or "")
        self._reasons = {mark[1]: mark[2] for mark in map(_MARK.fullmatch, self._lines) if mark}

    @property
    def managed(self) -> dict[str, ManagedKey]:
        return {name: ManagedKey(self.values[name], why) for name, why in self._reasons.items() if name in self.values}

    @property
    def unmanaged(self) -> list[str]:
        return [name for name in self.values if name not in self._reasons]

    def rewritten(self, model: Model, exclusive: bool = False, held: Collection[str] = ()) -> Document:
        """The keys in `held` keep the value that they have now, or stay absent."""
        ours = self.managed
        frozen = {
            name for name in held if name not in model.entries or model.entries[name].value != self.values.get(name)
        }
        entries = {name: entry for name, entry in model.entries.items() if name not in frozen}
        entries.update({name: entry for name, entry in ours.items() if name in frozen})
        dropped = {*entries, *ours, *(model.removed - frozen)}
        if exclusive:
            dropped |= set(self.values) - frozen
        site = [line for line in self._lines if not self._is_dropped(line, dropped)]
        if not entries and site == self._lines:
            return self
        new = Document(self._compose(entries, site), self.kind)
        # A line that someone has appended needs no blank one above it.
        is_same = new.text is not None and [*filter(None, new._lines)] == [*filter(None, self._lines)]
        return self if is_same and (self.text or "").endswith("\n") else new

    def _is_dropped(self, line: str, dropped: Collection[str]) -> bool:
        assignment = self.kind.read(line)
        return assignment[0] in dropped if assignment else line.rstrip("\r") == HEADER or bool(_MARK.fullmatch(line))

    def _compose(self, entries: Mapping[str, ManagedKey], site: list[str]) -> Optional[str]:
        ours = [
            line
            for name, entry in sorted(entries.items())
            for line in (f"# {name} (Railwright): {entry.reason}", self.kind.write(name, entry.value))
        ]
        start = next((index for index, line in enumerate(site) if line.strip()), len(site))
        parts = [[HEADER, *ours] if ours else [], site[start:]]
        return "\n".join("".join(f"{line}\n" for line in part) for part in parts if part) or None


def _syntax(kind: Format) -> Syntax:
    def key_of(line: str) -> Optional[str]:
        if mark := _MARK.fullmatch(line):
            return mark[1]
        assignment = kind.read(line)
        return assignment[0] if assignment else None

    return Syntax(kind.name, key_of, kind.values, _with_header_if_needed)


def _with_header_if_needed(lines: list[str]) -> list[str]:
    rest = list(
        itertools.dropwhile(lambda line: not line.strip(), (each for each in lines if each.rstrip("\r") != HEADER))
    )
    return [HEADER, *rest] if any(map(_MARK.fullmatch, rest)) else rest


# By each format's default path.
SYNTAXES = {kind.default_path: _syntax(kind) for kind in (CONF, MOUNT, *OPTIONAL.values())}

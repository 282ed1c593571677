"""Key-value files that the site edits too. Railwright's keys can be undone while the site's edits are kept."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import ClassVar, Optional


@dataclass(frozen=True)
class Syntax:
    """Backups store `name`, so it never changes."""

    known: ClassVar[dict[str, Syntax]] = {}

    name: str
    # The key that a line sets, or that Railwright wrote it about.
    key_of: Callable[[str], Optional[str]]
    values: Callable[[str], dict[str, str]]
    # Corrects the lines that belong to no one key, such as a header.
    tidy: Callable[[list[str]], list[str]] = list

    def __post_init__(self) -> None:
        Syntax.known[self.name] = self

    def edited_keys(self, old: Optional[str], new: Optional[str]) -> dict[str, Optional[str]]:
        """The keys whose lines differ, with their values in `new`."""
        before, after, values = self._by_key(old), self._by_key(new), self.values(new or "")
        return {key: values.get(key) for key in {**before, **after} if before.get(key) != after.get(key)}

    def every_value(self, text: Optional[str]) -> dict[str, list[str]]:
        """By key, the value on each of its lines."""
        by_key = self._by_key(text).items()
        return {key: [value for line in lines for value in self.values(line).values()] for key, lines in by_key}

    def reverted(self, now: str, old: Optional[str], keys: Collection[str]) -> Optional[str]:
        """`now`, with these keys' lines as in `old`. Where nothing else differs, it is `old` byte for byte."""
        old_lines = {key: lines for key, lines in self._by_key(old).items() if key in keys}
        # A key is taken out of opensm.conf by making its line a comment.
        commented_out = {
            f"# {line}": key for key, lines in old_lines.items() for line in lines if f"# {line}" not in _lines(old)
        }
        merged: list[str] = []
        for line in _lines(now):
            key = self.key_of(line) or commented_out.get(line)
            merged += old_lines.pop(key, []) if key is not None and key in keys else [line]
        merged = self.tidy(merged + [line for lines in old_lines.values() for line in lines])
        if sorted(filter(str.strip, merged)) == sorted(filter(str.strip, _lines(old))):
            return old
        return "".join(f"{line}\n" for line in merged)

    def _by_key(self, text: Optional[str]) -> dict[str, list[str]]:
        by_key: dict[str, list[str]] = {}
        for line in _lines(text):
            if (key := self.key_of(line)) is not None:
                by_key.setdefault(key, []).append(line)
        return by_key


def _lines(text: Optional[str]) -> list[str]:
    """At line feeds only, as the programs that read these files do."""
    return text.removesuffix("\n").split("\n") if text else []

"""Building blocks of plain-text output."""

from __future__ import annotations

import re
from collections.abc import Sequence

# Marks the lines of a playbook's output that the runner shows as progress.
PROGRESS_MARK = "railwright: "
# Begins a line that says how many hosts have been read so far.
COUNT_MARK = "Hosts read directly: "

# Control characters, line separators, the marks that reorder text, and what UTF-8 or XML cannot carry.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """One line in which nothing can move the cursor or start another: such characters are spelt out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def shown(value: str | None) -> str:
    return "(none)" if value is None else value or '""'


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def first_few(names: Sequence[str], limit: int = 4) -> str:
    if len(names) <= limit + 1:
        return ", ".join(names)
    return f"{', '.join(names[:limit])} and {len(names) - limit:,} more"


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells]

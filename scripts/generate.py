#!/usr/bin/env python3
"""Write the files that follow from the code. Run it after changing a variable, a subject, a check or a command."""

from __future__ import annotations

from collections.abc import Iterator

from generators import ROOT, manual, subjects, variables


def files() -> Iterator[tuple[str, str]]:
    """Each path with its text. The subjects come first, since the rest import the file that lists them for hosts."""
    for generator in (subjects, variables, manual):
        yield from generator.files().items()


if __name__ == "__main__":
    for name, text in files():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_text(text, encoding="utf-8")

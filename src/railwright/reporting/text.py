"""A report for a person at a terminal: what was read, then the summary."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from rich.console import Console
from rich.text import Text

from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import shortened, table, visible
from ansible_collections.railwright.fabric.plugins.plugin_utils.report import Report
from ansible_collections.railwright.fabric.plugins.plugin_utils.summary import summary_lines

ROWS = 20
# Facts that the summary shows in its own way, or that only programs and the page can use.
_NOT_SHOWN = {"hosts", "inventory", "deep", "since", "waived", "files", "slices", "picture", "dump", "curve"}
_COLOURS = {"fault": "bold red", "drift": "bold yellow", "unknown": "bold magenta", "advice": "cyan", "ok": "green"}


def render(report: Report) -> str:
    return "".join(f"{line}\n" for line in [*_facts_above(report), *summary_lines(report)])


def show(report: Report) -> None:
    """Print it, in colour where standard output is a terminal and NO_COLOR is not set."""
    console = Console(soft_wrap=True)
    text = Text(render(report))
    if not console.no_color:
        for status, colour in _COLOURS.items():
            cell = rf"(?<=  )(\d+ )?{status}(?=  |$)"
            text.highlight_regex(re.compile(rf"^{status.upper()} .*|{cell}", re.MULTILINE), colour)
        text.highlight_regex(re.compile(r"^(All is well|Not well|Since|Rack ).*|(?<=^    )Fix:", re.MULTILINE), "bold")
    console.print(text, end="")


def _facts_above(report: Report) -> list[str]:
    lines: list[str] = []
    for file in report.facts.get("files", []):
        lines += [f"{file['name']} ({file['kind']})", *_indented(_facts(file["facts"])), ""]
    if own := list(_facts(report.facts)):
        lines += [report.kind, *_indented(iter(own)), ""]
    return [visible(line) for line in lines]


def _facts(facts: Mapping[str, Any]) -> Iterator[str]:
    for name, value in facts.items():
        if name in _NOT_SHOWN or value in ([], {}):
            continue
        if isinstance(value, dict):
            rows = [[key, _brief(item)] for key, item in value.items()]
            yield from _block(name, [], rows)
        elif isinstance(value, (list, tuple)) and all(isinstance(item, dict) for item in value) and value:
            columns = [key for key, item in value[0].items() if not isinstance(item, (dict, list, tuple))]
            yield from _block(name, [columns], [[_brief(item.get(key)) for key in columns] for item in value])
        else:
            yield f"{name}: {_brief(value)}"


def _block(name: str, heading: list[list[str]], rows: list[list[str]]) -> Iterator[str]:
    yield f"{name}:"
    yield from _indented(iter(table(heading + rows[:ROWS])))
    if len(rows) > ROWS:
        yield f"  and {len(rows) - ROWS:,} more, in --format json"


def _indented(lines: Iterator[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _brief(value: Any) -> str:
    if value is None:
        return "not stated"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, (list, tuple)):
        return shortened(", ".join(map(_brief, value[:ROWS])), 100)
    return shortened(json.dumps(value) if isinstance(value, dict) else str(value), 100)

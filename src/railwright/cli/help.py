"""Plain help, under headings. Typer's boxed help cuts long names off, and gives every flag a type."""

import inspect
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from typer.core import TyperCommand, TyperGroup

# A heading, a name, and what it does.
Row = tuple[str, str, str]


class HeadedCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write(formatter, _parameter_rows(self, ctx))


class HeadedGroup(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write(formatter, _parameter_rows(self, ctx))
        commands = [(name, command) for name, command in self.commands.items() if not command.hidden]
        _write(formatter, ((_heading(command, "Commands"), name, _summary(command)) for name, command in commands))


def _parameter_rows(command: Any, ctx: Any) -> Iterable[Row]:
    for parameter in sorted(command.get_params(ctx), key=lambda each: each.param_type_name != "argument"):
        if record := parameter.get_help_record(ctx):
            usage, meaning = record
            if parameter.param_type_name == "argument":  # Its name says more than the Python type after it.
                yield "Arguments", usage.split()[0], meaning
            else:
                yield _heading(parameter, "Options"), usage, meaning


def _heading(item: Any, default: str) -> str:
    return item.rich_help_panel if isinstance(item.rich_help_panel, str) else default


def _summary(command: Any) -> str:
    return " ".join(inspect.cleandoc(command.help or "").partition("\n\n")[0].split())


def _write(formatter: Any, rows: Iterable[Row]) -> None:
    sections = defaultdict(list)
    for heading, name, meaning in rows:
        sections[heading].append((name, meaning))
    for heading in sorted(sections, key=lambda heading: heading not in ("Arguments", "Options")):
        with formatter.section(heading):
            formatter.write_dl(sections[heading])

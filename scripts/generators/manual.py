"""The manual's reference pages."""

from __future__ import annotations

import inspect
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import typer

from ansible_collections.railwright.fabric.plugins.module_utils.core.variables import Variable
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.roles import role_names, role_variables
from railwright.cli import app
from railwright.inspection.judging import known_kinds
from railwright.reporting.catalogue import all_checks

from . import notice
from .variables import default_of

# An option that this many commands have is described once.
SHARED_BY = 4


def files() -> dict[str, str]:
    written = {"variables.md": _variables(), "checks.md": _checks(), "command-line.md": _command_line()}
    return {f"docs/{name}": "\n\n".join(filter(None, blocks)) + "\n" for name, blocks in written.items()}


def _variables() -> Iterator[str]:
    yield "# Variables"
    yield f"<!-- {notice('every settings.py')} -->"
    yield (
        "Set them in the inventory, in INI or YAML, and check them with [`railwright lint`](lint.md). Null means not "
        "declared. Choices may be in any case, a `bool` may be `yes`, `on` or `1`, and most lists may be one string "
        "with commas. A duration has units, as in `90s` or `1h30m`. Any other name with a role's prefix gets a "
        "warning."
    )
    for role in role_names():
        yield f"## {role}"
        rows = (_variable_row(name, variable) for name, variable in role_variables(role).items())
        yield _table(["Variable", "Type", "Default", "Meaning"], rows)


def _variable_row(name: str, variable: Variable) -> list[str]:
    default = default_of(variable)
    choices = f" Choices: {', '.join(f'`{choice}`' for choice in variable.choices)}." if variable.choices else ""
    return [f"`{name}`", f"`{variable.type}`", default and f"`{default}`", variable.help + choices]


def _checks() -> Iterator[str]:
    yield "# Checks"
    yield f"<!-- {notice('every checks.py')} -->"
    yield "Each finding names one of these. A finding may carry a more exact fix than the one given here."
    for family, checks in itertools.groupby(all_checks().values(), lambda check: check.name.partition(".")[0]):
        yield f"## {family}"
        yield _table(["Check", "Meaning", "Fix"], ([f"`{check.name}`", check.meaning, check.fix] for check in checks))


def _command_line() -> Iterator[str]:
    root = typer.main.get_command(app)
    commands = dict(_commands(root, "railwright"))
    users: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, command in commands.items():
        for row in _option_rows(command):
            users[row].append(name.removeprefix("railwright "))
    shared: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for row, names in users.items():
        if len(names) >= SHARED_BY:
            shared[", ".join(f"`{name}`" for name in names)].append(row)
    yield "# Command line"
    yield f"<!-- {notice('the help of each command')} -->"
    yield from _help(root)
    yield "`railwright --version` gives the version, and `railwright --install-completion` sets up shell completion."
    for name, command in commands.items():
        yield f"## {name}"
        yield from _help(command)
        rows = _option_rows(command)
        own = [row for row in rows if len(users[row]) < SHARED_BY]
        yield _table(["Option", "Meaning"], own)
        yield "It also takes [shared options](#shared-options)." if own != rows else ""
    yield "## Shared options"
    for commands_named, rows in shared.items():
        yield f"For {commands_named}:"
        yield _table(["Option", "Meaning"], rows)
    yield "## Kinds of file that inspect reads"
    kinds = ([f"`{kind.name}`", kind.description, _size(kind.size_limit)] for kind in known_kinds().values())
    yield _table(["`--kind`", "What it is", "Size limit"], kinds)


def _commands(group: Any, name: str) -> Iterator[tuple[str, Any]]:
    for word, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, f"{name} {word}")
        elif not command.hidden:
            yield f"{name} {word}", command


def _help(command: Any) -> Iterator[str]:
    """Paragraphs, with each run of example commands as a code block."""
    lines = [
        line.strip() for text in (command.help, command.epilog) for line in inspect.cleandoc(text or "").split("\n")
    ]
    lines = list(filter(None, (re.sub(r"^(Examples?: *|\x08)", "", line) for line in lines)))
    for examples, run in itertools.groupby(lines, lambda line: bool(re.search(r"(^|\| )railwright ", line))):
        block = "\n".join(run)
        yield f"```sh\n{block}\n```" if examples else _escaped(block)


def _option_rows(command: Any) -> list[tuple[str, str]]:
    context = typer.Context(command)
    records = filter(None, (option.get_help_record(context) for option in command.params))
    # An argument's name says more than the Python type that Typer puts after it.
    return [(f"`{usage if usage.startswith('-') else usage.split()[0]}`", meaning) for usage, meaning in records]


def _size(size: int) -> str:
    return f"{size / 2**30:g} GiB" if size >= 2**30 else f"{size / 2**20:g} MiB"


def _table(heading: list[str], rows: Iterable[Iterable[str]]) -> str:
    body = [[_escaped(" ".join(cell.split())).replace("|", "\\|") for cell in row] for row in rows]
    lines = [f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *body]]
    return "\n".join(lines) if body else ""


def _escaped(text: str) -> str:
    """Outside backticks, Markdown would swallow <name> and pair up asterisks."""
    return re.sub(r"`[^`]*`|[<*]", lambda match: match[0] if len(match[0]) > 1 else f"\\{match[0]}", text)

"""railwright inspect"""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.misspellings import misspellings
from railwright.cli.output import FormatOption, OutputOption, emit
from railwright.inspection.judging import inspect_files, known_kinds
from railwright.inspection.reading import STANDARD_INPUT
from railwright.inspection.variables import extra_variables


def inspect(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="Saved output, logs or config files. - is standard input."),
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            "--kind",
            metavar="KIND",
            help="The kind of the files. Default: detected from their content.",
            autocompletion=lambda: list(known_kinds()),
        ),
    ] = None,
    extra_vars: Annotated[
        list[str] | None,
        typer.Option("--extra-vars", "-e", metavar="NAME=VALUE", help="Set a variable. Also takes YAML or @FILE."),
    ] = None,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Check saved output, logs and config files. Needs no cluster.

    \b
    Examples:
      railwright inspect ibnetdiscover.txt
      sudo lspci -vvv | railwright inspect
      railwright inspect ibstat.txt -e @group_vars/all.yml
      railwright inspect all_reduce.log.gz -o report.html
    """
    if not files and sys.stdin.isatty():
        raise InputError(f"Name a file, or pipe one in. The kinds are {', '.join(known_kinds())}.")
    variables = extra_variables(extra_vars or [])
    for warning in misspellings(variables).values():
        typer.echo(f"Warning: {warning}", err=True)
    report = inspect_files(files or [STANDARD_INPUT], kind, variables)
    emit(report, format, output)
    raise typer.Exit(report.exit_code)

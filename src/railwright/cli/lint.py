"""railwright lint"""

from typing import Annotated

import typer

from railwright.cli.common import with_ansible_options
from railwright.cli.output import FormatOption, OutputOption, WaiversOption, emit
from railwright.reporting.review import review
from railwright.runner.linting import lint_inventory
from railwright.runner.options import AnsibleOptions


@with_ansible_options
def lint(
    ansible: AnsibleOptions,
    strict: Annotated[bool, typer.Option("--strict", help="Count warnings as errors.")] = False,
    format: FormatOption = None,
    output: OutputOption = None,
    waivers: WaiversOption = None,
) -> None:
    """Check an inventory's variables, racks and windows. Contacts no host. Errors exit 2.

    Example: railwright lint -i inventory --strict -o lint.xml
    """
    report = review(lint_inventory(ansible, strict=strict), None, waivers)
    emit(report, format, output)
    raise typer.Exit(report.exit_code)

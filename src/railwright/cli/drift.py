"""railwright drift"""

from typing import Annotated

import typer

from railwright.cli.common import with_ansible_options
from railwright.cli.output import FormatOption, OutputOption, SinceOption, WaiversOption, emit
from railwright.reporting.review import review
from railwright.runner.jobs import read_drift
from railwright.runner.options import AnsibleOptions


@with_ansible_options
def drift(
    ansible: AnsibleOptions,
    deep: Annotated[
        bool, typer.Option("--deep", help="Add the heavy in-band sweeps: ibdiagnet, and flint on every switch.")
    ] = False,
    format: FormatOption = None,
    output: OutputOption = None,
    since: SinceOption = None,
    waivers: WaiversOption = None,
) -> None:
    """Compare what is declared, configured and in effect. Changes nothing, and is safe beside running jobs.

    Example: railwright drift -i inventory --deep -o report.html
    """
    report = review(read_drift(ansible, deep=deep), since, waivers)
    emit(report, format, output)
    raise typer.Exit(report.exit_code)

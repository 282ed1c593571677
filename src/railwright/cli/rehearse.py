"""railwright rehearse"""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import Annotated

import typer

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.files import decode
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import choice, duration
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.engines import ENGINES
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from railwright.cli.output import FormatOption, OutputOption, emit
from railwright.inspection.kind import MEBIBYTE
from railwright.inspection.kinds.topology import read_topology
from railwright.inspection.reading import opened
from railwright.lab.errors import LabError
from railwright.lab.packages import cache_directory, package_root
from railwright.rehearsal.candidate import Candidate, parse_candidate
from railwright.rehearsal.comparison import Questions, compare
from railwright.rehearsal.errors import RehearsalError
from railwright.rehearsal.planned import rehearse_pending
from railwright.rehearsal.simulator import TIMEOUT
from railwright.rehearsal.tools import PACKAGES, Tools, find_tools


def rehearse(
    topology: Annotated[
        str, typer.Argument(metavar="TOPOLOGY", help="Saved ibnetdiscover output. - is standard input.")
    ],
    config: Annotated[
        str | None, typer.Option("--config", "-c", metavar="FILE", help="The opensm.conf to try.")
    ] = None,
    engine: Annotated[
        list[str] | None,
        typer.Option("--engine", metavar="NAME", help="Try this engine instead. Several are compared side by side."),
    ] = None,
    fail: Annotated[
        list[str] | None,
        typer.Option("--fail", metavar="SWITCH[:PORT]", help="Also route without this switch, adapter or cable."),
    ] = None,
    derive_guids: Annotated[
        bool, typer.Option("--derive-guids", help="Use the root and compute-node GUIDs derived from the cabling.")
    ] = False,
    timeout: Annotated[
        str, typer.Option("--timeout", metavar="DURATION", help="The longest that one run may take.")
    ] = f"{TIMEOUT // 60}m",
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Try an opensm.conf with the real OpenSM, on a simulated copy of a fabric.

    \b
    Examples:
      railwright rehearse fabric.txt --config opensm.conf
      railwright rehearse fabric.txt --engine ftree,updn,minhop --derive-guids
      railwright rehearse fabric.txt --config opensm.conf --fail spine02 --fail leaf01:33
    """
    if not (config or engine):
        raise InputError("Nothing to rehearse. Give --config opensm.conf, or --engine NAME.")
    try:
        names = [choice(*ENGINES)(name) for value in engine or [] for name in re.findall(r"[^,\s]+", value)]
    except ValueError as error:
        raise InputError(f"--engine: {error}") from None
    try:
        questions = Questions(list(dict.fromkeys(names)), fail or [], derive_guids, duration(timeout))
    except ValueError as error:
        raise InputError(f"--timeout: {error}") from None
    candidate = _read_candidate(config) if config else Candidate({})
    report = compare(simulator_tools, read_topology(topology), candidate, questions, _progress)
    emit(report, format, output)
    raise typer.Exit(report.exit_code)


def rehearse_survey(report: Report) -> list[Finding]:
    """Findings for a plan about the routing change that a survey found pending, if there is one."""
    # A plan must not wait on a package mirror that this machine may never have been meant to reach.
    return rehearse_pending(report, lambda: simulator_tools(fetch=cache_directory().joinpath("debs").is_dir()))


@functools.cache
def simulator_tools(fetch: bool = True) -> Tools:
    """The machine's own, or else the distribution's packages unpacked in the lab's cache."""
    try:
        tools = find_tools() or (find_tools(package_root(PACKAGES, _progress)) if fetch else None)
    except LabError as error:
        raise RehearsalError(f"A rehearsal needs ibsim, OpenSM and infiniband-diags. {error}") from error
    if tools is None and fetch:
        raise RehearsalError(f"ibsim and OpenSM were not found. Install these packages: {' '.join(PACKAGES)}")
    if tools is None:
        raise RehearsalError("ibsim or OpenSM is missing. On Debian or Ubuntu, `railwright rehearse` fetches them.")
    return tools


def _read_candidate(name: str) -> Candidate:
    with opened(name) as source:
        source.take(4 * MEBIBYTE, "an opensm.conf")
        if source.encoding != "utf-8":
            raise InputError(f"It is {source.encoding.upper()}, which OpenSM cannot read. Save it as plain ASCII.")
        return parse_candidate(decode(source.raw()), Path(name).parent)


def _progress(message: str) -> None:
    typer.echo(message, err=True)

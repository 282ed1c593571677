"""railwright plan"""

import json
from pathlib import Path
from typing import Annotated

import typer

from ansible_collections.railwright.fabric.plugins.plugin_utils import records
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge import requests
from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import visible
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import ExitCode
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.planning.text import plan_lines
from railwright.cli.common import with_ansible_options
from railwright.cli.rehearse import rehearse_survey
from railwright.cli.rolling import Format, FormatOption
from railwright.runner.jobs import Draft, draft_plan
from railwright.runner.options import AnsibleOptions


@with_ansible_options
def plan(
    ansible: AnsibleOptions,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help="Save the plan for `apply`.")
    ] = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Show what a rollout would change, rack by rack. Changes nothing.

    Example: railwright plan -i inventory -o change.json
    """
    draft = rehearsed_plan(ansible)
    if output:
        records.save(output, draft.plan)
    if format is Format.JSON:
        print(json.dumps(records.dump(draft.plan), indent=1))
    else:
        print("\n".join(plan_lines(draft.plan)))
        if remarks := f"{draft.obstacle.message if draft.obstacle else ''}\n{draft.left_nodes}".strip():
            print("\nAs things stand:", *map(visible, remarks.split("\n")), sep="\n")
    if draft.plan.blockers:
        raise typer.Exit(ExitCode.FOUND)
    raise typer.Exit(ExitCode.UNKNOWN if draft.obstacle and draft.obstacle.status == "unknown" else ExitCode.OK)


def rehearsed_plan(ansible: AnsibleOptions, override_reason: str | None = None) -> Draft:
    draft = draft_plan("site", ansible, {**requests.WITH_TOPOLOGY, "rollout_override_reason": override_reason})
    if any("routing" in change.enables for host in draft.plan.hosts.values() for change in host.changes):
        draft.plan.findings += rehearse_survey(draft.survey)
    draft.plan.seal()
    return draft

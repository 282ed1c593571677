"""railwright apply"""

from pathlib import Path
from typing import Annotated

import typer

from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.store.plan import read_plan
from railwright.cli.common import with_ansible_options
from railwright.cli.plan import rehearsed_plan
from railwright.cli.rolling import Format, FormatOption, OverrideOption, WaitOption, YesOption, end, propose
from railwright.runner.jobs import roll_plan
from railwright.runner.options import AnsibleOptions


@with_ansible_options
def apply(
    ansible: AnsibleOptions,
    file: Annotated[Path | None, typer.Argument(help="A saved plan. Without one, plan, show and ask.")] = None,
    yes: YesOption = False,
    wait: WaitOption = False,
    override_window: OverrideOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Roll out, rack by rack, inside the maintenance windows. Resumes where an earlier run stopped.

    Example: railwright apply change.json -i inventory --wait
    """
    if file:
        plan = read_plan(file)
    else:
        draft = rehearsed_plan(ansible, override_window)
        propose("apply", draft, yes=yes, wait=wait, format=format)
        plan = draft.plan
    end("apply", roll_plan("site", plan, ansible, {"rollout_override_reason": override_window}, wait=wait), format)

"""railwright rollback"""

from typing import Annotated

import typer

from railwright.cli.common import with_ansible_options
from railwright.cli.rolling import Format, FormatOption, OverrideOption, WaitOption, YesOption, end, propose
from railwright.runner.jobs import draft_plan, roll_plan
from railwright.runner.options import AnsibleOptions


@with_ansible_options
def rollback(
    ansible: AnsibleOptions,
    rollout: Annotated[str | None, typer.Argument(help="Its id, or its number. Default: the latest.")] = None,
    rack: Annotated[list[str] | None, typer.Option("--rack", metavar="NAME", help="Undo only this rack.")] = None,
    yes: YesOption = False,
    wait: WaitOption = False,
    override_window: OverrideOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Undo a rollout, under the same windows, drains and lock. --tags opensm,sharp undoes only the fabric.

    Example: railwright rollback -i inventory --rack r02
    """
    variables = {
        "rollout_rollback_id": rollout,
        "rollout_rollback_racks": rack or None,
        "rollout_override_reason": override_window,
    }
    draft = draft_plan("rollback", ansible, variables)
    propose("rollback", draft, yes=yes, wait=wait, format=format)
    # By its id: after a wait, the latest rollout may be another.
    variables["rollout_rollback_id"] = draft.rollout
    end("rollback", roll_plan("rollback", draft.plan, ansible, variables, wait=wait), format)

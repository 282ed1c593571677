"""railwright unlock"""

from typing import Annotated

import typer

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge import requests
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import ExitCode
from railwright.cli.common import with_ansible_options
from railwright.cli.rolling import Format, FormatOption, show
from railwright.cli.status import lock_lines
from railwright.runner.jobs import run_watched
from railwright.runner.options import AnsibleOptions


@with_ansible_options
def unlock(
    ansible: AnsibleOptions,
    holder: Annotated[str, typer.Argument(help="The holder's id, as `status` shows it.")],
    format: FormatOption = Format.TEXT,
) -> None:
    """Release the fabric's lock for a rollout that died on another controller.

    Example: railwright unlock 5f3a9c1e -i inventory
    """
    locks = run_watched("status", ansible, requests.release_lock(holder)).result("railwright_locks")
    unread = any("error" in lock for lock in locks.values())
    if not unread and not any(lock["released"] for lock in locks.values()):
        raise InputError(f"{holder} does not hold the lock.", *lock_lines(locks))
    show("unlock", {"locks": locks}, lock_lines(locks), format)
    raise typer.Exit(ExitCode.UNKNOWN if unread else ExitCode.OK)

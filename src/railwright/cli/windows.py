"""railwright windows"""

from typing import Annotated, Any

import typer

from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge import requests
from railwright.cli.common import with_ansible_options
from railwright.cli.rolling import Format, FormatOption, show
from railwright.runner.jobs import run_watched
from railwright.runner.options import AnsibleOptions


@with_ansible_options
def windows(
    ansible: AnsibleOptions,
    count: Annotated[int, typer.Option("--count", "-n", metavar="N", min=1, max=100, help="How many to list.")] = 3,
    format: FormatOption = Format.TEXT,
) -> None:
    """List the next maintenance windows, with freezes taken out. Contacts no host.

    Example: railwright windows -i inventory -n 5
    """
    schedules = run_watched("windows", ansible, requests.list_windows(count)).result("railwright_windows")
    show("windows", {"schedules": schedules}, [line for each in schedules for line in _lines(each)], format)


def _lines(schedule: dict[str, Any]) -> list[str]:
    spans = [
        f"  {'open now' if span['open_now'] else span['local_start']}"
        + (f" until {span['local_end']}" if span["end"] else ", with no end")
        for span in schedule["windows"]
    ]
    return [schedule["for"], *(spans or ["  none ahead" if schedule["declared"] else "  none declared"])]

"""railwright admit"""

from typing import Annotated

import typer

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from railwright.cli.common import with_ansible_options
from railwright.cli.rolling import Format, FormatOption, OverrideOption, end
from railwright.runner.jobs import roll
from railwright.runner.options import AnsibleOptions


@with_ansible_options
def admit(
    ansible: AnsibleOptions,
    hosts: Annotated[list[str], typer.Argument(metavar="HOSTS...", help="Names, patterns, or Slurm's r01n[01-18].")],
    override_window: OverrideOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Bring drained nodes, repaired or new, to the declared settings, prove them, and resume them. Needs no window.

    Example: railwright admit 'r03n[01-18]' -i inventory
    """
    if ansible.limit or ansible.rack or ansible.tags or ansible.skip_tags:
        raise InputError("An admission judges everything, beside all other nodes. It takes no --limit, --rack or tags.")
    variables = {"admit_hosts": hosts, "rollout_override_reason": override_window}
    end("admit", roll("admit", ansible, variables, wait=False), format)

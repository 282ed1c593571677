"""railwright init"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.adoption import PLAIN_NAME, Adoption, adopt
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.hostnames import fold
from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import counted, shortened, visible
from railwright.inspection.kinds.topology import read_topology


class Scheduler(StrEnum):
    SLURM = "slurm"
    NONE = "none"


def init(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The site's folder. No edit in it is overwritten.")],
    topology: Annotated[
        str | None, typer.Option("--topology", metavar="FILE", help="Take the hosts from saved ibnetdiscover output.")
    ] = None,
    rack_pattern: Annotated[
        str | None,
        typer.Option(
            "--rack-pattern",
            metavar="REGEX",
            help="Finds the rack in a host's name. Default: nodes that share their leaves are one rack.",
        ),
    ] = None,
    subnet_manager: Annotated[
        list[str] | None, typer.Option("--subnet-manager", metavar="HOST", help="A host that runs OpenSM or UFM.")
    ] = None,
    scheduler: Annotated[
        Scheduler, typer.Option("--scheduler", help="The scheduler that drains nodes.")
    ] = Scheduler.SLURM,
    window: Annotated[
        list[str] | None,
        typer.Option(
            "--window",
            metavar="WINDOW",
            help="When hosts may change: a cron line or a start, then a duration and a time zone; or always, "
            "the default. Repeat it for more windows.",
        ),
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Add the topology's new GPU nodes and switches to a site that exists.")
    ] = False,
) -> None:
    """Write a site folder: an inventory, commented settings and site.yml.

    \b
    Examples:
      railwright init site
      railwright init site --topology fabric.txt --subnet-manager sm01,sm02
      railwright init site --topology fabric.txt --rack-pattern '^(r[0-9]+)n'
      railwright init site --window '0 2 * * SAT 4h Europe/Berlin'
      railwright init site --window '2027-03-01 22:00 6h UTC'
      railwright init site --update --topology fabric.txt
    """
    if update:
        if not topology or subnet_manager or window:
            raise InputError("--update needs --topology, and takes --rack-pattern. Edit the site for anything else.")
        from railwright.scaffold.updating import update_site  # Imported here, since it loads Ansible.

        print(*map(visible, update_site(directory, read_topology(topology), rack_pattern).lines()), sep="\n")
        return
    # Imported here, so that Jinja2 costs other commands nothing.
    from railwright.scaffold.site import GITIGNORE, ignores_state, site_files, write_site
    from railwright.scaffold.windows import window_entries

    if rack_pattern and not topology:
        raise InputError("--rack-pattern needs --topology, which gives the hosts' names.")
    managers = list(dict.fromkeys(re.findall(r"[^,\s]+", ",".join(subnet_manager or []))))
    if odd := [name for name in managers if not PLAIN_NAME.fullmatch(name)]:
        raise InputError(f"--subnet-manager {odd[0]!r} is not a host name.")
    windows = window_entries(window or [])
    fabric = read_topology(topology) if topology else None
    adoption = adopt(fabric, rack_pattern, managers) if fabric else None
    files = site_files(fabric, adoption, managers, scheduler.value, windows)
    written = write_site(directory, files)
    print(f"Wrote {', '.join(written)} in {directory}.")
    if not ignores_state(directory):
        kept = shlex.quote(str(directory / GITIGNORE))
        print(f"Your .gitignore is kept. To keep journals out of git: printf '\\n.railwright/\\n' >> {kept}")
    print(*_remarks(adoption, managers), sep="\n")
    print(f"Then check the cluster. This changes nothing: cd {shlex.quote(str(directory))} && railwright drift")
    if not windows:
        print("Changes are allowed at any time until you set rollout_windows in the settings.")


def _remarks(adoption: Adoption | None, managers: Sequence[str]) -> Iterator[str]:
    if adoption is None:
        yield "Put your hosts in inventory/hosts.yml."
        return
    racks = counted(len(set(adoption.racks.values())), "rack")
    roots = counted(len(adoption.root_guids), "root GUID")
    yield f"Found {counted(len(adoption.racks), 'GPU node')} in {racks}, and {roots}."
    if adoption.racked_by_leaves:
        yield f"{len(adoption.racked_by_leaves)} nodes got a rack from their leaves. --rack-pattern uses host names."
    if adoption.unnamed:
        yield f"Left out: {counted(len(adoption.unnamed), 'adapter')} with no host name. See unnamed-adapters.txt."
    if adoption.other_hosts:
        yield f"Left out, with too few adapters for GPU nodes: {shortened(fold(adoption.other_hosts), 400)}."
    if not managers:
        yield "Name the subnet managers in inventory/hosts.yml."

"""railwright image"""

from pathlib import Path
from typing import Annotated

import typer

from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge import requests
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.hostnames import fold
from railwright.cli.common import with_ansible_options
from railwright.cli.rolling import Format, FormatOption, show
from railwright.runner.options import AnsibleOptions
from railwright.runner.playbook import run_playbook


@with_ansible_options
def image(
    ansible: AnsibleOptions,
    root: Annotated[Path, typer.Argument(metavar="ROOT", help="The folder of a node image or an overlay.")],
    format: FormatOption = Format.TEXT,
) -> None:
    """Put railwright-node and the declared settings into the image that diskless nodes boot. Contacts no host.

    Example: railwright image /srv/images/gpu -i inventory --limit h100
    """
    facts = run_playbook("image", ansible, requests.write_image(str(root.absolute()))).result("railwright_image")
    lines = [f"Wrote railwright-node and the settings of {fold(facts['nodes'])} into {facts['root']}.", *facts["notes"]]
    show("image", facts, [*lines, "Rebuild the image, and reboot each node while it is drained."], format)

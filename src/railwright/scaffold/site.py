"""The files of a new site folder."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.topology.baseline import Baseline, format_baseline
from ansible_collections.railwright.fabric.plugins.module_utils.topology.defects import as_designed
from ansible_collections.railwright.fabric.plugins.module_utils.topology.layout import lay_out
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import Topology
from ansible_collections.railwright.fabric.plugins.module_utils.topology.service import service_switches
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.adoption import Adoption
from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import first_few, table
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.topology import BASELINE_NAME

HOSTS, SETTINGS = "inventory/hosts.yml", "inventory/group_vars/all/settings.yml"
UNNAMED, BASELINE = "unnamed-adapters.txt", f"inventory/{BASELINE_NAME}"
GITIGNORE = ".gitignore"
# Half the ports of an NDR switch, for the commented example.
_USUAL_UPLINKS = 32


def site_files(
    topology: Topology | None,
    adoption: Adoption | None,
    subnet_managers: Sequence[str],
    scheduler: str,
    windows: Sequence[Mapping[str, Any]],
) -> dict[str, str]:
    """The text of each file, by its path in the folder."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["quoted"] = json.dumps
    layout = lay_out(topology or Topology())
    service = service_switches(layout)
    unnamed = adoption.unnamed if adoption else []
    values = {
        "adoption": adoption,
        "subnet_managers": subnet_managers,
        "scheduler": scheduler,
        "windows": windows,
        "uplinks": as_designed([len(layout.uplinks(leaf)) for leaf in layout.leaves if leaf.guid not in service])
        or _USUAL_UPLINKS,
        "unnamed": table([("Node GUID", "Cabled to", "Description"), *unnamed]),
    }
    paths = [GITIGNORE, "ansible.cfg", "site.yml", HOSTS, SETTINGS, *([UNNAMED] if unnamed else [])]
    files = {path: templates.get_template(f"{Path(path).name.lstrip('.')}.j2").render(values) for path in paths}
    return files | ({BASELINE: format_baseline(Baseline(topology))} if topology else {})


def write_site(folder: Path, files: Mapping[str, str]) -> list[str]:
    """All the files or none, and never over one that exists. A repository keeps its own .gitignore."""
    if os.path.lexists(folder / GITIGNORE):
        files = {path: text for path, text in files.items() if path != GITIGNORE}
    taken = [path for path in files if os.path.lexists(folder / path)]
    if taken:
        raise InputError(f"{folder} already has {first_few(taken)}. Nothing was written; name another folder.")
    written: list[Path] = []
    try:
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with (folder / path).open("x", encoding="utf-8") as stream:
                written.append(folder / path)
                stream.write(text)
    except OSError as error:
        for file in written:
            file.unlink(missing_ok=True)
        raise InputError(f"Cannot write in {folder}: {error.strerror}. Name another folder.") from error
    return list(files)


def ignores_state(folder: Path) -> bool:
    try:
        return bool(re.search(rb"(?m)^[^#!\n]*\.railwright/?\s*$", (folder / GITIGNORE).read_bytes()))
    except OSError:
        return False

"""Files that Ansible passes over in silence, so that their variables are never used."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ...module_utils.core.findings import Finding
from ...module_utils.core.values import suggestion
from ..inventory import checks
from ..inventory.roles import role_names, role_variables
from ..inventory.site import Site

# Of a group's or a host's files, Ansible reads only the first that exists.
_ENDINGS = ("", ".yml", ".yaml", ".json")


def unread_files(site: Site, members: Sequence[Site]) -> Iterator[Finding]:
    """Only a warning, since several inventories may share one folder."""
    known = site.get("groups") or {}
    sources = [Path(source) for source in site.get("ansible_inventory_sources") or []]
    for folder in sorted({source if source.is_dir() else source.parent for source in sources if source.exists()}):
        for kind, names in (("group", known), ("host", known.get("all", []))):
            for path in sorted(folder.glob(f"{kind}_vars/[!.]*")):
                if (reason := _why_unread(path, kind, names)) and _has_our_variables(path):
                    message = f"Ansible does not read {path}: {reason}"
                    yield checks.VARIABLE("advice", message, fix="Rename it, or move its variables.")


def _why_unread(path: Path, kind: str, names: Collection[str]) -> str | None:
    name = path.stem if path.suffix in _ENDINGS and path.name not in names else path.name
    if name not in names:
        return f"there is no {kind} {name}.{suggestion(name, names)}"
    first = next(each for ending in _ENDINGS if (each := path.with_name(name + ending)).exists())
    return None if first == path else f"it reads {first.name} instead."


def _has_our_variables(path: Path) -> bool:
    ours = {name for role in role_names() for name in role_variables(role)}
    files = (each for each in (path, *path.rglob("*")) if each.is_file())
    return any(not ours.isdisjoint(re.findall(r"\w+", each.read_text(errors="replace"))) for each in files)

"""Puts `railwright-node` and the declared settings into the folder from which nodes get their files at boot."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..module_utils.core.errors import InputError
from ..module_utils.core.files import encode, write_atomically
from ..module_utils.core.secrets import without_credentials
from ..module_utils.health import files
from ..module_utils.health.settings import VARIABLES, HealthSettings, read_settings
from ..module_utils.node import image, saved
from .inventory.hostnames import fold, hosts_by
from .inventory.site import Site
from .subjects import health
from .subjects.declared import subject_options
from .subjects.table import NODE_ROLES


def write_image(site: Site, hosts: Sequence[str], root: Path) -> dict[str, Any]:
    """Everything is checked before anything is written."""
    nodes = [host for host in site.group("gpu_nodes") if host in set(hosts)]
    options = _shared_options(site, nodes)
    settings = read_settings({name: options["health"][name] for name in VARIABLES})
    if settings.state != "enabled":
        raise InputError("An image sets a node up through its own check, and health_state is disabled. Remove that.")
    program = health.program(settings.python)
    wanted = {
        **{path: files.File(text, 0o755 if path == files.PROGRAM else 0o644) for path, text in program.items()},
        **files.hooks_and_units(settings),
        image.SETTINGS: files.File(_document(options)),
    }
    root = _checked_root(root, [*wanted, *(os.path.dirname(link) for link in files.LINKS)])
    try:
        _write(root, wanted)
    except OSError as error:
        raise InputError(f"Cannot write {error.filename or root}: {error.strerror}. Do not use this image.") from error
    return {
        "root": str(root),
        "nodes": nodes,
        "files": sorted([*wanted, *files.LINKS]),
        "notes": list(_notes(options, settings)),
    }


def _shared_options(site: Site, nodes: Sequence[str]) -> dict[str, dict[str, Any]]:
    if not nodes:
        raise InputError(f"No host of {site.group_name('gpu_nodes')} is among the hosts. Check -i and --limit.")
    by_node = {
        node: {
            role: health.options(site.of(node), "enabled") if role == "health" else subject_options(role, site.of(node))
            for role in NODE_ROLES
        }
        for node in nodes
    }
    first, *others = hosts_by({node: _document(options) for node, options in by_node.items()}).values()
    if others:
        ours, theirs = by_node[first[0]], by_node[others[0][0]]
        role, name = next(
            (role, name)
            for role in ours
            for name in {**ours[role], **theirs[role]}
            if ours[role].get(name) != theirs[role].get(name)
        )
        raise InputError(
            f"{fold(first)} and {fold(others[0])} differ in {role}_{name}, so they cannot share an image."
            " Choose one group with --limit."
        )
    return by_node[nodes[0]]


def _document(options: Mapping[str, Mapping[str, Any]]) -> str:
    return saved.document({role: saved.declared_form(values) for role, values in options.items()})


def _checked_root(given: Path, paths: Sequence[str]) -> Path:
    root = Path(os.path.realpath(given))
    if root == Path("/"):
        raise InputError("That is this machine's own root. Name the folder of a node image or an overlay.")
    if not root.is_dir():
        raise InputError(f"{given} is no folder. Name the root of a node image or an overlay, or make it first.")
    for path in paths:
        # In an image, an absolute link means a place in the image. Followed here, it leads into this machine.
        if not Path(os.path.realpath(root / path.lstrip("/"))).is_relative_to(root):
            raise InputError(f"In {given}, {path} goes through a link that leads out of it. Make the link relative.")
    return root


def _write(root: Path, wanted: Mapping[str, files.File]) -> None:
    mask = os.umask(0o022)  # The folders are the nodes' own /etc and /usr.
    try:
        for path, file in wanted.items():
            write_atomically(root / path.lstrip("/"), encode(file.text), file.mode)
            (root / path.lstrip("/")).chmod(file.mode)
        for path, target in files.LINKS.items():
            link = root / path.lstrip("/")
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(target)
    finally:
        os.umask(mask)
    for old in (root / files.FOLDER.lstrip("/")).glob("sources-*.json"):
        if f"{files.FOLDER}/{old.name}" not in wanted:
            old.unlink()


def _notes(options: Mapping[str, Mapping[str, Any]], settings: HealthSettings) -> Iterator[str]:
    yield (
        "Kernel parameters depend on the board. To see those that the boot server must pass, run on a node that has"
        " booted this image: sudo railwright-node apply"
    )
    if without_credentials(options["nccl"]) != options["nccl"]:
        yield "The NCCL settings hold a secret, which is left out. Put it in the image's /etc/nccl.conf yourself."
    if settings.gpus is None or settings.rails is None:
        yield "Without health_gpus and health_rails, a node takes what it finds at each boot for complete."
    if os.geteuid() != 0:
        yield "The files belong to you. Root runs them, so give them to root when you build the image."

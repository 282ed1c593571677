"""Writes sysfs attributes and links. A lab has tens of thousands, so this stays close to the system calls."""

import os
from collections.abc import Mapping
from pathlib import Path


def write_attributes(folder: Path, attributes: Mapping[str, object]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in attributes.items():
        descriptor = os.open(f"{folder}/{name}", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
        os.write(descriptor, value if isinstance(value, bytes) else f"{value}\n".encode())
        os.close(descriptor)


def link(name: Path, target: Path) -> None:
    """A relative link, which holds both on the host and from outside it."""
    name.parent.mkdir(parents=True, exist_ok=True)
    name.unlink(missing_ok=True)
    name.symlink_to(os.path.relpath(target, name.parent))

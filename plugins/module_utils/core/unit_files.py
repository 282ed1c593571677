"""A service's files as systemd will load them at the next boot.

The running systemd cannot say: it keeps what it loaded until a reload, and counts /run, which a boot clears.
"""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import NamedTuple, Optional

from .host import Host

# In the order of systemd.unit(5): a file hides those of its name further down.
FOLDERS = (
    "/etc/systemd/system.control",
    "/etc/systemd/system",
    "/etc/systemd/system.attached",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
)


class Setting(NamedTuple):
    path: str
    key: str
    value: str


@dataclass(frozen=True)
class UnitFiles:
    # None for a unit that a generator makes.
    main: Optional[str]
    is_masked: bool
    # Where drop-ins are looked for.
    folders: list[str]
    settings: list[Setting]

    @property
    def paths(self) -> set[str]:
        return {setting.path for setting in self.settings}

    def listed(self, key: str) -> list[Setting]:
        """The lines of a key that may be repeated. An empty one clears those before it."""
        lines: list[Setting] = []
        for setting in (each for each in self.settings if each.key == key):
            lines = [*lines, setting] if setting.value else []
        return lines


def read_unit_files(host: Host, name: str) -> UnitFiles:
    base, at, _ = name.partition("@")
    names = list(dict.fromkeys([name, base + at]))
    paths = (f"{folder}/{each}.service" for each in names for folder in FOLDERS)
    main = next((path for path in paths if os.path.lexists(host.path(path))), None)
    prefixes = [base[: dash.end()] for dash in re.finditer("-", base)][::-1]
    folders = [f"{folder}/{each}.service.d" for folder in FOLDERS for each in (*names, *prefixes)]
    folders += [f"{folder}/service.d" for folder in FOLDERS]
    drop_ins: dict[str, str] = {}
    for folder in folders:
        for file in (file for file in host.list_directory(folder) if re.fullmatch(r"[^.].*\.conf", file)):
            drop_ins.setdefault(file, f"{folder}/{file}")
    texts = {path: host.read_text(path) or "" for path in filter(None, [main, *map(drop_ins.get, sorted(drop_ins))])}
    settings = [setting for path, text in texts.items() for setting in _settings(path, text)]
    return UnitFiles(main, main is not None and not texts[main], folders, settings)


def _settings(path: str, text: str) -> list[Setting]:
    lines = [line.strip() for line in text.lstrip("\ufeff").splitlines()]
    joined = "\n".join(line for line in lines if not line.startswith(("#", ";"))).replace("\\\n", " ")
    settings, section = [], ""
    for line in joined.split("\n"):
        key, equals, value = line.partition("=")
        if line.startswith("["):
            section = line
        elif equals and section in ("[Unit]", "[Service]"):
            settings.append(Setting(path, key.strip(), value.strip()))
    return settings

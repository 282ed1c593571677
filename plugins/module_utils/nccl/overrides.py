"""Files that set NCCL's variables in a job's environment, which NCCL prefers to /etc/nccl.conf."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping

from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from . import checks
from .formats import CONF, PROFILE
from .lint import Context, lint

_FILES = ("/etc/environment", "/etc/profile", "/etc/bash.bashrc", "/etc/bashrc")
_FOLDERS = {"/etc/profile.d": ".sh", "/etc/environment.d": ".conf", "/etc/enroot/environ.d": ".env"}
# Users' homes are not read: they are mostly on a file server, which every node would ask at once.
_ROOTS_FILE = "/root/.nccl.conf"


def judge_overrides(host: Host, values: Mapping[str, str], own_files: Collection[str]) -> list[Finding]:
    findings = []

    def read(path: str) -> str:
        if path in own_files or not os.path.isfile(host.path(path)):
            return ""
        try:
            return (host.read_text(path) or "").strip()
        except HostError as error:
            fix = "Check the file's permissions and its filesystem, then run again."
            findings.append(checks.OVERRIDE("unknown", str(error), subject=path, fix=fix))
            return ""

    for path, settings in _sources(host, read):
        for name, value in settings.items():
            if name.startswith("NCCL_") and value != values.get(name):
                findings.append(_override(path, name, value, values))
    return findings or [checks.OVERRIDE("ok", "No file on the node overrides /etc/nccl.conf.")]


def _sources(host: Host, read: Callable[[str], str]) -> Iterator[tuple[str, Mapping[str, str]]]:
    paths = [
        f"{folder}/{name}"
        for folder, suffix in _FOLDERS.items()
        for name in host.list_directory(folder)
        if name.endswith(suffix)
    ]
    conf_files = [_ROOTS_FILE]
    for path in (*_FILES, *paths):
        text = read(path)
        if "NCCL_" in text:
            settings = PROFILE.values(text)
            conf_files.append(settings.get("NCCL_CONF_FILE", ""))
            yield path, settings
    for path in dict.fromkeys(conf_files):
        if path.startswith("/"):
            yield path, CONF.values(read(path))


def _override(path: str, name: str, value: str, values: Mapping[str, str]) -> Finding:
    # What a script computes cannot be known from its text.
    faults = [] if "$" in value else [each for each in lint({name: value}, Context()) if each.status == "fault"]
    effect = "which overrides" if name in values else "which is not in"
    return checks.OVERRIDE(
        "fault" if name in values or faults else "advice",
        " ".join([f"{path} sets {name}, {effect} /etc/nccl.conf.", *(fault.message for fault in faults)]),
        subject=name,
        configured=values.get(name),
        actual=value,
    )

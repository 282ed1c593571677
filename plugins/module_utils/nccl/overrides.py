"""What sets NCCL's variables in a job's environment, which NCCL prefers to /etc/nccl.conf."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from ..core.login import Login
from . import checks
from .changes import hidden
from .document import Document
from .formats import CONF, ENROOT, PROFILE
from .lint import Context, lint

# Lists of assignments that PAM, systemd and enroot read. They are not scripts, so their text says what they do.
_LISTS = ("/etc/environment", "/etc/environment.d/*.conf", "/etc/enroot/environ.d/*.env")
_PAM_LIST = "/etc/security/pam_env.conf"
# Read only to name the script behind what a login got.
_SCRIPTS = ("/etc/profile", "/etc/profile.d/*.sh", "/etc/bash.bashrc", "/etc/bashrc")
# Other users' homes are not read: they are mostly on a file server, which every node would ask at once.
_ROOTS_FILE = "/root/.nccl.conf"


class Override(NamedTuple):
    source: str
    name: str
    value: str
    # Railwright's own profile exports it, and another check judges that file's values.
    is_own: bool = False


@dataclass
class Overrides:
    # Where several set one name, the last wins.
    found: list[Override] = field(default_factory=list)
    unknown: list[Finding] = field(default_factory=list)

    @property
    def values(self) -> dict[str, str]:
        return {each.name: each.value for each in self.found}


def read_overrides(host: Host, login: Login, own_files: Mapping[str, Document]) -> Overrides:
    result = Overrides()

    def read(path: str) -> str:
        if path in own_files or not os.path.isfile(host.path(path)):
            return ""
        try:
            return (host.read_text(path) or "").strip()
        except HostError as error:
            fix = "Check the file's permissions and its filesystem, then run again."
            result.unknown.append(checks.OVERRIDE("unknown", str(error), subject=path, fix=fix))
            return ""

    found = [Override(path, *each) for path in _paths(host, _LISTS) for each in PROFILE.values(read(path)).items()]
    found += [Override(_PAM_LIST, *each) for each in re.findall(r'(?m)^(\w+)\s.*=\"?([^\s"]+)', read(_PAM_LIST))]
    for path, own in own_files.items():
        found += [Override(path, name, own.values[name]) for name in own.unmanaged if own.kind is ENROOT]
    profiles = {path: own for path, own in own_files.items() if own.kind is PROFILE}
    try:
        exported = [each for asks in (False, True) for each in login.environment(interactive=asks).items()]
    except HostError as error:
        fix = f"Find the script on the node, or set nccl_job_user. To see it: sudo -u {login.user} bash -lixc true"
        result.unknown.append(checks.OVERRIDE("unknown", str(error), subject="login", fix=fix))
        exported = []
    exported = [(name, value) for name, value in dict.fromkeys(exported) if name.startswith("NCCL_")]
    scripts = {path: read(path) for path in _paths(host, _SCRIPTS)} if exported else {}
    for name, value in exported:
        naming = [path for path, text in scripts.items() if re.search(rf"(?m)^[^#\n]*\b{re.escape(name)}\b", text)]
        naming += [path for path, own in profiles.items() if name in own.unmanaged]
        is_own = not naming and any(own.values.get(name) == value for own in profiles.values())
        found.append(Override(" or ".join(naming) or "A login script", name, value, is_own))
    named = [each.value for each in found if each.name == "NCCL_CONF_FILE"]
    files = [path for path in dict.fromkeys([_ROOTS_FILE, f"{login.home}/.nccl.conf", *named]) if path.startswith("/")]
    in_files = [Override(path, *each) for path in files for each in CONF.values(read(path)).items()]
    result.found = [each for each in (*in_files, *found) if each.name.startswith("NCCL_")]
    return result


def judge_overrides(overrides: Overrides, values: Mapping[str, str], context: Context) -> list[Finding]:
    differing = (each for each in overrides.found if not each.is_own and each.value != values.get(each.name))
    findings = [_judge(each, values, context) for each in differing]
    return [*overrides.unknown, *findings] or [checks.OVERRIDE("ok", "Nothing in a login overrides /etc/nccl.conf.")]


def _paths(host: Host, patterns: Collection[str]) -> Iterator[str]:
    for pattern in patterns:
        folder, star, suffix = pattern.partition("/*")
        names = host.list_directory(folder) if star else ()
        yield from (f"{folder}/{name}" for name in names if name.endswith(suffix)) if star else [pattern]


def _judge(override: Override, values: Mapping[str, str], context: Context) -> Finding:
    source, name, value, _ = override
    # What a list leaves to be expanded cannot be known from its text.
    judged = [] if "$" in value else lint({**values, name: value}, context)
    faults = [each for each in judged if (each.subject, each.status) == (name, "fault")]
    effect = "which overrides" if name in values else "which is not in"
    return checks.OVERRIDE(
        "fault" if name in values or faults else "advice",
        " ".join([f"{source} sets {name}, {effect} /etc/nccl.conf.", *(fault.message for fault in faults)]),
        subject=name,
        configured=hidden(name, values.get(name), is_the_sites=False),
        actual=hidden(name, value, is_the_sites=True),
    )

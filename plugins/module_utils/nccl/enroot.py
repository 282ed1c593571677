"""How nccl.conf reaches enroot's containers, which have an /etc of their own."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from . import checks
from .document import ManagedKey, Model
from .formats import CONF, MOUNT, MOUNT_KEY
from .reading import split_lines
from .settings import NcclSettings

# As enroot mounts /etc/machine-id. Pass -1 comes before a user's own mounts, and a missing file stops no container.
_OPTIONS = "x-create=file,bind,ro,nosuid,nodev,noexec,private,nofail,silent"
_LINE = f"{CONF.default_path} {CONF.default_path} none {_OPTIONS} 0 -1"


def mount_model() -> Model:
    return Model({MOUNT_KEY: ManagedKey(_LINE, "containers read the node's file, and a user's exports override it.")})


def has_mount(text: str | None) -> bool:
    return MOUNT.values(text or "").get(MOUNT_KEY) == _LINE


def judge_environment_file(settings: NcclSettings) -> list[Finding]:
    message = (
        "nccl_enroot_env overrides what users export: under Pyxis, a job cannot change these variables "
        "unless it names them in --container-env."
    )
    path = settings.optional_paths.get("enroot_env")
    return [checks.ENROOT("advice", message, subject=path)] if path else []


def judge_enroot(host: Host, settings: NcclSettings) -> list[Finding]:
    findings = judge_environment_file(settings)
    if not settings.mount_path:
        return findings
    findings += _hiding_mounts(host, settings.mount_path)
    return findings or [checks.ENROOT("ok", "No other file of enroot's mounts over /etc/nccl.conf.")]


def _hiding_mounts(host: Host, own: str) -> Iterator[Finding]:
    """enroot mounts the lines of pass -1 in the order of their files' names, and then the others."""
    folder = posixpath.dirname(own)
    for path in (f"{folder}/{name}" for name in host.list_directory(folder) if name.endswith(".fstab")):
        try:
            text = "" if path == own else host.read_text(path) or ""
        except HostError as error:
            fix = "Check the file's permissions and its filesystem, then run again."
            yield checks.ENROOT("unknown", str(error), subject=path, fix=fix)
            continue
        for source, *fields in (line.split() for line in split_lines(text) if MOUNT.read(line)):
            if source != CONF.default_path and (path > own or "-1" not in fields[3:]):
                message = f"{path} mounts {source} over /etc/nccl.conf, so containers go without the node's settings."
                fix = "Remove that line, and declare its file's settings in nccl_env."
                yield checks.ENROOT("fault", message, subject=path, fix=fix)

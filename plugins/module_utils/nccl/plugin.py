"""Finds the library through which NCCL uses SHARP."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from typing import NamedTuple, Optional

from ..core.host import Host

_SYSTEM_FOLDERS = (
    "/usr/lib64",
    "/usr/lib",
    "/usr/local/lib",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
)
_HPCX_FOLDER = "nccl_rdma_sharp_plugin/lib"
# Its own archive, OFED's place for it, Base Command Manager's, and the HPC SDK's.
_HPCX_HOMES = (
    "opt/hpcx*",
    "opt/mellanox/hpcx*",
    "cm/shared/apps/hpcx*",
    "cm/shared/apps/hpcx*/*",
    "opt/nvidia/hpc_sdk/*/*/comm_libs/hpcx/*",
    "opt/nvidia/hpc_sdk/*/*/comm_libs/*/hpcx/*",
)
_SEARCHED_BYTES = 2**20


class Plugin(NamedTuple):
    path: str
    # If not, a job has it only if it loads HPC-X's environment module.
    is_on_loader_path: bool


def find_sharp_plugin(host: Host) -> Optional[str]:
    plugin = locate_plugin(host, "")
    return plugin.path if plugin else None


def locate_plugin(host: Host, library_path: str) -> Optional[Plugin]:
    """For a job with this LD_LIBRARY_PATH."""
    for folders, is_on_path in ((_loader_folders(host, library_path), True), (_hpcx_folders(host), False)):
        for path in (f"{folder}/libnccl-net.so" for folder in folders):
            if os.path.isfile(host.path(path)) and _is_for_sharp(host, path):
                return Plugin(path, is_on_path)
    return None


def _loader_folders(host: Host, library_path: str) -> list[str]:
    names = [f"/etc/ld.so.conf.d/{name}" for name in host.list_directory("/etc/ld.so.conf.d") if name.endswith(".conf")]
    lines = [line for path in (*names, "/etc/ld.so.conf") for line in (host.read_attribute(path) or "").split("\n")]
    folders = (folder.strip() for folder in (*library_path.split(":"), *lines, *_SYSTEM_FOLDERS))
    return [posixpath.normpath(folder) for folder in folders if folder.startswith("/")]


def _hpcx_folders(host: Host) -> Iterator[str]:
    for pattern in _HPCX_HOMES:
        for folder in sorted(host.root.glob(f"{pattern}/{_HPCX_FOLDER}")):
            yield f"/{folder.relative_to(host.root)}"


def _is_for_sharp(host: Host, path: str) -> bool:
    """Other networks' plugins have the same file name. This one names SHARP's library near its start."""
    if _HPCX_FOLDER in os.path.realpath(host.path(path)):
        return os.path.getsize(host.path(path)) > 0
    try:
        with host.path(path).open("rb") as stream:
            return b"sharp_coll" in stream.read(_SEARCHED_BYTES)
    except OSError:
        return False

"""Finds the library through which NCCL uses SHARP."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Optional

from ..core.host import Host

_SYSTEM_FOLDERS = (
    "/usr/lib64",
    "/usr/lib",
    "/usr/local/lib",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
)
_HPCX_FOLDER = "nccl_rdma_sharp_plugin/lib"
_SEARCHED_BYTES = 2**20


def find_sharp_plugin(host: Host) -> Optional[str]:
    paths = (f"{folder}/libnccl-net.so" for folder in _folders(host))
    return next((path for path in paths if os.path.isfile(host.path(path)) and _is_for_sharp(host, path)), None)


def _folders(host: Host) -> Iterator[str]:
    for name in host.list_directory("/etc/ld.so.conf.d"):
        lines = (host.read_attribute(f"/etc/ld.so.conf.d/{name}") or "").split("\n")
        yield from (line.strip() for line in lines if line.startswith("/") and name.endswith(".conf"))
    yield from _SYSTEM_FOLDERS
    # HPC-X is put on the loader's path by a job's environment module.
    yield from (f"/opt/{name}/{_HPCX_FOLDER}" for name in host.list_directory("/opt") if name.startswith("hpcx"))


def _is_for_sharp(host: Host, path: str) -> bool:
    """Other networks' plugins have the same file name. This one names SHARP's library near its start."""
    if _HPCX_FOLDER in os.path.realpath(host.path(path)):
        return os.path.getsize(host.path(path)) > 0
    try:
        with host.path(path).open("rb") as stream:
            return b"sharp_coll" in stream.read(_SEARCHED_BYTES)
    except OSError:
        return False

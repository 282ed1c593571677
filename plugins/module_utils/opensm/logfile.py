"""Finds the latest run in a log that may be gigabytes long, and may have been rotated."""

from __future__ import annotations

import contextlib
import importlib
import itertools
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Optional

from ..core.errors import HostError
from ..core.host import Host
from ..core.services import Process
from .log import Run, parse_log

BLOCK = 2**20
SEARCH_SECONDS = 20
# Everything before the last of these is history, apart from the reasons that lead up to it.
_DECISIVE = (b"tables configured on", b"No routing engine able", b"Entering STANDBY", b"Entering DISCOVERING")
_SWEEP_ENDS = (b"SUBNET UP", b"Errors during initialization", b"Exiting SM", b"Entering MASTER")
_HEAD = 256
# Imported when needed: a Python may be built without one.
_UNPACKERS = {".gz": "gzip", ".xz": "lzma", ".bz2": "bz2"}


@dataclass(frozen=True)
class Mark:
    """A place in a log. `head` tells whether it is still the same log."""

    size: int = 0
    head: bytes = b""


def mark_end(host: Host, path: str) -> Mark:
    try:
        with host.path(path).open("rb") as stream:
            return Mark(os.fstat(stream.fileno()).st_size, stream.read(_HEAD))
    except OSError:
        return Mark()


def run_since(host: Host, path: str, mark: Mark) -> Run:
    """What has been logged after the mark. A log that was emptied or replaced since is read whole."""
    now = mark_end(host, path)
    same_log = now.size >= mark.size and now.head.startswith(mark.head)
    return _latest(_blocks_backwards(host.path(path), mark.size if same_log else 0))


def latest_run(host: Host, path: str, process: Process) -> Run:
    """Goes back through the rotated logs, as far as those written since the daemon started."""
    files = [*_deleted_but_open(host, path, process), host.path(path), *_rotated(host.path(path), process.started)]
    deadline = time.monotonic() + SEARCH_SECONDS
    return _latest((block for file in files for block in _blocks_of(file, deadline)), deadline)


def has_log_with(host: Host, path: str, head: bytes) -> bool:
    """Whether the log that began so is still there, rotated or not."""
    for file in (host.path(path), *_rotated(host.path(path), 0)):
        with contextlib.suppress(Exception), _opened(file) as stream:  # Each unpacker has errors of its own.
            if stream.read(len(head)) == head:
                return True
    return False


def _opened(file: Path) -> IO[bytes]:
    return importlib.import_module(_UNPACKERS[file.suffix]).open(file) if file.suffix in _UNPACKERS else file.open("rb")


def _latest(newest_first: Iterator[bytes], deadline: Optional[float] = None) -> Run:
    """Only the newest block and those around the last decisive line are parsed; the rest are just searched."""
    kept: list[bytes] = []
    for block in newest_first:
        if any(marker in block for marker in _DECISIVE):
            kept += [block, next(newest_first, b"")]
            break
        kept.append(_last_lines(block, _SWEEP_ENDS) if kept else block)
        if deadline and time.monotonic() > deadline:
            break
    return parse_log(line for block in reversed(kept) for line in block.decode(errors="replace").split("\n"))


def _last_lines(block: bytes, markers: tuple[bytes, ...]) -> bytes:
    places = sorted(place for place in map(block.rfind, markers) if place >= 0)
    return b"\n".join(block[place : place + 200].partition(b"\n")[0] for place in places)


def _deleted_but_open(host: Host, path: str, process: Process) -> list[Path]:
    """Unless it is told of a rotation, OpenSM goes on writing to the file that was compressed or removed."""
    try:
        targets = {link: os.readlink(link) for link in host.path(f"/proc/{process.pid}/fd").iterdir()}
    except OSError:
        return []
    return [link for link, target in targets.items() if target.startswith(path) and target.endswith(" (deleted)")]


def _rotated(log: Path, since: float) -> list[Path]:
    """Newest first. They end before one that cannot be unpacked, since the older ones may be out of date."""
    name = re.compile(re.escape(log.name) + r"[.-][0-9-]+(\.(gz|xz|bz2|zst|lz4|lzo|Z))?")
    try:
        times = {file: file.stat().st_mtime for file in log.parent.iterdir() if name.fullmatch(file.name)}
    except OSError:
        return []
    files = sorted((file for file in times if times[file] >= since), key=times.__getitem__, reverse=True)
    return list(itertools.takewhile(lambda file: file.suffix not in (".zst", ".lz4", ".lzo", ".Z"), files))


def _blocks_of(file: Path, deadline: float) -> Iterator[bytes]:
    return _unzipped_backwards(file, deadline) if file.suffix in _UNPACKERS else _blocks_backwards(file, 0)


def _blocks_backwards(file: Path, first: int) -> Iterator[bytes]:
    """Each block begins at the start of a line."""
    if not file.is_file():
        return
    try:
        with file.open("rb") as stream:
            end = stream.seek(0, os.SEEK_END)
            while end > first:
                start = stream.seek(max(first, end - BLOCK))
                block = stream.read(end - start)
                cut = block.find(b"\n", 0, len(block) - 1) + 1 if start > first else 0
                yield block[cut:]
                end = start + cut
    except OSError as error:
        raise HostError(f"Cannot read OpenSM's log {file.name}: {error.strerror}.") from error


def _unzipped_backwards(file: Path, deadline: float) -> Iterator[bytes]:
    """A zipped file can only be read forwards, so this keeps just what `_latest` would use."""
    kept: list[bytes] = []
    previous = b""
    try:
        with _opened(file) as stream:
            while block := stream.read(BLOCK) + stream.readline(BLOCK):
                if time.monotonic() > deadline:
                    return
                is_decisive = any(marker in block for marker in _DECISIVE)
                kept = [previous, block] if is_decisive else [*kept, _last_lines(block, _SWEEP_ENDS)]
                previous = block
    except Exception as error:  # Each unpacker has errors of its own.
        raise HostError(f"Cannot read OpenSM's old log {file.name}: {error}. Move it aside.") from error
    yield from reversed(kept)

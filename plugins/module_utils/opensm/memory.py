"""What earlier readings have proved of the running OpenSM, kept in /run for when the evidence is gone.

OpenSM names its engine only when it routes, which on a quiet fabric is once. And a file's time shows that it was loaded
only until someone changes its mode or owner.
"""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Optional

from ..core.errors import HostError
from ..core.files import digest
from ..core.host import Host
from ..core.services import Process, changed_since_start
from .log import MASTER, Run
from .logfile import has_log_with, mark_end

RUN_NOTE, FILES_NOTE = "/run/railwright/opensm-run.json", "/run/railwright/opensm-files.json"


def as_at_start(host: Host, process: Process, files: Mapping[str, Optional[str]]) -> set[str]:
    """Of these files with their texts, those that are as they were when the process started."""
    now = {path: f"{digest(text)} {_written_at(host, path)}" for path, text in files.items()}
    known = _recall(host, FILES_NOTE, process)
    for path in files:
        # The earlier reading counts, also for a deleted file. One that was edited and put back may have been loaded.
        is_same = known[path] == now[path] if path in known else not changed_since_start(host, path, process)
        known[path] = now[path] if is_same else None
    _note(host, FILES_NOTE, process, known)
    return {path for path in files if known[path]}


def _written_at(host: Host, path: str) -> float:
    try:
        return host.path(path).stat().st_mtime
    except OSError:
        return 0


def last_heavy_sweep(host: Host, keys: Mapping[str, str]) -> float:
    """OpenSM writes this file at the end of each. 0 if there is none."""
    return _written_at(host, f"{keys.get('dump_files_dir', '/var/log')}/opensm-subnet.lst")


def with_memory(host: Host, process: Process, run: Run, swept: float, log: str) -> Run:
    if run.state == MASTER and not (run.engine or run.unrouted or run.announced):
        run = _recalled(host, _recall(host, RUN_NOTE, process), run, swept, log)
    if run.engine or run.unrouted or run.announced:
        _note(host, RUN_NOTE, process, {"swept": swept, "head": mark_end(host, log).head.hex(), "run": vars(run)})
    return run


def _recalled(host: Host, note: Mapping[str, Any], run: Run, swept: float, log: str) -> Run:
    try:
        known, has_swept, head = Run(**note["run"]), swept > note["swept"], bytes.fromhex(note["head"])
    except (LookupError, TypeError, ValueError):
        return run
    # A sweep that is in no log may have fallen back to another engine.
    is_logged = run.subnet_up or run.sweep_failed
    if known.state != MASTER or known.announced or (has_swept and not (is_logged and has_log_with(host, log, head))):
        return run
    if is_logged:  # A sweep that names no engine has kept the routes that it had.
        return replace(known, subnet_up=run.subnet_up, sweep_failed=run.sweep_failed, file_errors=run.file_errors)
    return known


def _recall(host: Host, path: str, process: Process) -> dict[str, Any]:
    try:
        return dict(json.loads(host.read_text(path) or "")[process.identity])
    except (HostError, ValueError, LookupError, TypeError):
        return {}


def _note(host: Host, path: str, process: Process, facts: Mapping[str, Any]) -> None:
    text = json.dumps({process.identity: facts})
    with contextlib.suppress(HostError):  # The reading holds without it.
        if host.read_text(path) != text:
            host.write_text(path, text, 0o600)

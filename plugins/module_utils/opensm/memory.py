"""What earlier readings have proved of the running OpenSM, kept in /run for when the evidence is gone.

OpenSM names its engine only when it routes, which on a quiet fabric is once. And a file's time shows that it was loaded
only until someone touches it.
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

RUN_NOTE, FILES_NOTE = "/run/railwright/opensm-run.json", "/run/railwright/opensm-files.json"


def as_at_start(host: Host, process: Process, files: Mapping[str, Optional[str]]) -> set[str]:
    """Of these files with their texts, those that are as they were when the process started."""
    known = _recall(host, FILES_NOTE, process)
    untouched = {path: digest(text) for path, text in files.items() if not changed_since_start(host, path, process)}
    # The earlier reading counts: a file that has been deleted since has no time to show it.
    known = {**untouched, **known}
    _note(host, FILES_NOTE, process, known)
    return {path for path, text in files.items() if known.get(path, "") == digest(text)}


def last_heavy_sweep(host: Host, keys: Mapping[str, str]) -> float:
    """OpenSM writes this file at the end of each. 0 if there is none."""
    try:
        return host.path(f"{keys.get('dump_files_dir', '/var/log')}/opensm-subnet.lst").stat().st_mtime
    except OSError:
        return 0


def with_memory(host: Host, process: Process, run: Run, swept: float) -> Run:
    if run.state == MASTER and not (run.engine or run.unrouted or run.announced):
        run = _recalled(_recall(host, RUN_NOTE, process), run, swept)
    if run.engine or run.unrouted or run.announced:
        _note(host, RUN_NOTE, process, {"swept": swept, "run": vars(run)})
    return run


def _recalled(note: Mapping[str, Any], run: Run, swept: float) -> Run:
    try:
        known, is_current = Run(**note["run"]), swept <= note["swept"]
    except (LookupError, TypeError):
        return run
    if known.state != MASTER or known.announced:
        return run
    if run.subnet_up or run.sweep_failed:  # A sweep that is logged without an engine kept the routes that it had.
        return replace(known, subnet_up=run.subnet_up, sweep_failed=run.sweep_failed, file_errors=run.file_errors)
    # A sweep that is in no log may have fallen back to another engine.
    return known if is_current else run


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

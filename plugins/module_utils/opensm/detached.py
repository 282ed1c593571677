"""Runs a change to its end, even if the connection that asked for it drops."""

from __future__ import annotations

import json
import os
import signal
from collections.abc import Callable
from typing import Any

from ..core.errors import HostError, RailwrightError


def run_detached(work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """In a child with a session of its own. Its result, a JSON value, comes back through a pipe."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.close(reader)
            _leave_session()
            with open(writer, "w", encoding="ascii") as pipe:
                json.dump(_outcome(work), pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, encoding="ascii") as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    outcome: dict[str, Any]
    outcome = json.loads(answer) if answer.endswith("}") else {"error": "The change was killed before it ended."}
    if "error" in outcome:
        raise HostError(outcome["error"])
    return dict(outcome["result"])


def _leave_session() -> None:
    os.setsid()
    signal.signal(signal.SIGHUP, lambda *_: None)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)


def _outcome(work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    try:
        return {"result": work()}
    except RailwrightError as error:
        return {"error": str(error)}
    except Exception as error:  # noqa: BLE001 - nothing else could report it from this process
        return {"error": f"The change stopped on an unexpected {type(error).__name__}: {error}"}

"""One request to one host, over ssh."""

from __future__ import annotations

import json
import subprocess
import tempfile
import time
from typing import Any

from ansible.module_utils.common.parameters import remove_values

from ....module_utils.direct import MARK
from ...bridge.logins import Login, NeedsModuleError
from ...subjects.requests import Request
from .script import Scripts

_SSH_FAILED = 255


def ask(login: Login, request: Request, timeout: int, scripts: Scripts) -> dict[str, Any]:
    """The result that the module's task would have had. Raises NeedsModuleError if that is not sure."""
    deadline = time.monotonic() + timeout if timeout else None  # To Ansible, 0 is no limit.
    try:
        reply = _send(login, scripts.script(request, with_sources=False), deadline)
        if reply.get("missing"):
            reply = _send(login, scripts.script(request, with_sources=True), deadline)
    except subprocess.TimeoutExpired:  # The module would only wait as long again.
        return {"failed": True, "timedout": {"period": timeout}}
    except OSError as error:
        raise NeedsModuleError(f"ssh could not be run: {error.strerror}.") from error
    if "result" not in reply:
        raise NeedsModuleError(reply.get("refused", "The host did not take the reader."))
    return dict(remove_values(reply["result"], set(request.secrets)) if request.secrets else reply["result"])


def _send(login: Login, script: bytes, deadline: float | None) -> dict[str, Any]:
    # A file, since the ssh to a jump host may outlive the command, and would hold a pipe open.
    with tempfile.TemporaryFile() as errors:
        done = subprocess.run(
            login.argv,
            input=script,
            stdout=subprocess.PIPE,
            stderr=errors,
            timeout=None if deadline is None else deadline - time.monotonic(),
            check=False,
        )
        errors.seek(0)
        said = errors.read().decode(errors="replace").strip()
    if done.returncode == _SSH_FAILED and not (done.stdout or login.retries or "mux_client" in said):
        return {"result": {"unreachable": True, "msg": f"Failed to connect to the host via ssh: {said}"}}
    _, mark, answer = done.stdout.rpartition(f"\n{MARK}".encode())
    if done.returncode != 0 or not mark:
        last = said.splitlines()[-1][:200] if said else f"exit status {done.returncode}"
        raise NeedsModuleError(f"The reader gave no answer: {last}")
    try:
        return dict(json.loads(answer.partition(b"\n")[0]))
    except (ValueError, TypeError):
        raise NeedsModuleError("Its answer was not whole.") from None

"""What is sent to a host's Python: module_utils/direct.py, a request, and if the host lacks it, the reader's source."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

from ....module_utils import direct
from ...subjects.requests import Request


class Scripts:
    def __init__(self) -> None:
        folder = Path(direct.__file__).parent
        files = {file.relative_to(folder).as_posix(): file.read_text("utf-8") for file in sorted(folder.rglob("*.py"))}
        self._start = files["direct.py"]
        self._sources = {"__init__.py": "", **files}
        self._version = hashlib.sha256(json.dumps(self._sources).encode()).hexdigest()

    def script(self, request: Request, *, with_sources: bool) -> bytes:
        message = {
            "request": {"reader": request.reader, "options": request.options},
            "version": self._version,
            "sources": self._sources if with_sources else None,
        }
        return f"{self._start}\nmain({json.dumps(message)!r})\n".encode()

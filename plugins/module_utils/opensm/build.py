"""Asks the installed OpenSM what it is and how it reads a file. This needs no fabric."""

from __future__ import annotations

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import HostError
from ..core.files import decode, encode
from ..core.host import Host
from . import conf

_VERSION = re.compile(r"^OpenSM (([0-9]+)\.\S+)", re.MULTILINE)
_COMPLAINT = re.compile(r"Unrecognized token|Parsing error|Invalid Cached Option|Warning: Cached Option")
# A line that holds only a CR is an unknown key to OpenSM, and harmless.
_BLANK_TOKEN = re.compile(r'token: "\s*"')
_FIRST_NVIDIA_MAJOR = 5


@dataclass(frozen=True)
class Build:
    # Empty for a saved file.
    version: str
    nvidia: bool
    # Every key that it knows. Empty where the program cannot be run, as when UFM keeps it in a container.
    defaults: dict[str, str]

    @property
    def name(self) -> str:
        return f"OpenSM {self.version}".rstrip()


def read_build(host: Host, program: str) -> Build:
    printed, written = _parse_with(host, program, "")
    version, defaults = _VERSION.search(printed), conf.parse(written)
    if version is None or "routing_engine" not in defaults:
        raise HostError(f"{program} -c wrote no list of its keys. Run it by hand, and check that /tmp has room.")
    return Build(version[1], int(version[2]) >= _FIRST_NVIDIA_MAJOR, defaults)


def complaints_about(host: Host, program: str, text: str) -> list[str]:
    """What OpenSM prints about a config file. It exits 0 whatever it finds."""
    # It repeats every value that it loads to syslog, so it is not shown the secrets.
    public = "\n".join(line for line in text.split("\n") if not conf.is_secret(line.partition("#")[0]))
    lines = _parse_with(host, program, public)[0].split("\n")
    found = [line.strip()[:200] for line in lines if _COMPLAINT.search(line) and not _BLANK_TOKEN.search(line)]
    return list(dict.fromkeys(found))


def _parse_with(host: Host, program: str, text: str) -> tuple[str, str]:
    try:
        with tempfile.TemporaryDirectory(prefix="railwright-") as folder:
            given, written = Path(folder, "given.conf"), Path(folder, "effective.conf")
            given.write_bytes(encode(text))
            done = host.run([program, "-F", str(given), "-c", str(written)], check=True)
            return f"{done.stdout}\n{done.stderr}", decode(written.read_bytes()) if written.exists() else ""
    except OSError as error:
        raise HostError(f"Cannot write a scratch file for OpenSM to check: {error.strerror}.") from error

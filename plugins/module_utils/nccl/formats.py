"""The kinds of file that carry NCCL's environment. Each has its own quoting."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import Optional

from .reading import Assignment, effective, read_line, split_lines

NAME = r"[A-Za-z_][A-Za-z0-9_]*"


@dataclass(frozen=True)
class Format:
    # Stored in backups.
    name: str
    default_path: str
    write: Callable[[str, str], str]
    read: Callable[[str], Optional[Assignment]]
    first_wins: bool = False

    def values(self, text: str) -> dict[str, str]:
        return effective(text, self.read) if self.first_wins else dict(filter(None, map(self.read, split_lines(text))))


def _write_literally(name: str, value: str) -> str:
    return f"{name}={value}"


def _write_shell(name: str, value: str) -> str:
    return f"export {name}={shlex.quote(value)}"


def _read_shell(line: str) -> Optional[Assignment]:
    """Reads a line that is a single assignment. Railwright never changes a script's other lines."""
    found = re.fullmatch(rf"\s*(?:export\s+)?({NAME})=(.*)", line)
    try:
        words = shlex.split(f"={found[2]}") if found else []
    except ValueError:
        return None
    if not found or (len(words) > 1 and not words[1].startswith("#")):
        return None
    return found[1], words[0][1:]


def _read_docker(line: str) -> Optional[Assignment]:
    found = re.fullmatch(rf"\s*({NAME})=(.*?)\r?", line)
    return (found[1], found[2]) if found else None


def _write_enroot(name: str, value: str) -> str:
    # enroot takes one pair of quotes off, and knows no escapes.
    return f'{name}="{value}"' if value.startswith(("'", '"')) else f"{name}={value}"


def _read_enroot(line: str) -> Optional[Assignment]:
    found = re.fullmatch(rf"""\s*({NAME})=(?:["'](.*)["']\s*|(.*))""", line)
    return (found[1], found[3] if found[2] is None else found[2]) if found else None


def _write_mount(_name: str, line: str) -> str:
    return line


def _read_mount(line: str) -> Optional[Assignment]:
    fields = line.split()
    is_on_conf = len(fields) > 1 and fields[1] == CONF.default_path and not fields[0].startswith("#")
    return (MOUNT_KEY, " ".join(fields)) if is_on_conf else None


CONF = Format("nccl.conf", "/etc/nccl.conf", _write_literally, read_line, first_wins=True)
PROFILE = Format("nccl profile", "/etc/profile.d/railwright-nccl.sh", _write_shell, _read_shell)
DOCKER = Format("nccl docker", "/etc/railwright/nccl.env", _write_literally, _read_docker)
ENROOT = Format("nccl enroot", "/etc/enroot/environ.d/50-railwright-nccl.env", _write_enroot, _read_enroot)
# An fstab, read as a file of one key: the line that mounts something on /etc/nccl.conf.
MOUNT = Format("nccl enroot mount", "/etc/enroot/mounts.d/50-railwright-nccl.fstab", _write_mount, _read_mount)
MOUNT_KEY = "nccl_enroot_mount"

# By the option that asks for each.
OPTIONAL = {"profile": PROFILE, "docker_env": DOCKER, "enroot_env": ENROOT}

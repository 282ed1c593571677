"""How the controller reaches managed switches and UFM. No message here repeats a value, which may be a secret."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from ...module_utils.core.values import Options, choice, listed, text

SYSTEMS = ("mlnx-os", "nvos")


@dataclass(frozen=True)
class SshAccess:
    known_hosts: tuple[str, ...] = ("~/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts")
    proxy_command: str | None = None
    # None: told from the prompt.
    system: str | None = None


@dataclass(frozen=True)
class UfmAccess:
    host: str
    port: int
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    ca_path: str | None = None
    fingerprint: str | None = None


def read_ssh_access(options: Options) -> SshAccess:
    return SshAccess(
        known_hosts=options.read("known_hosts", _paths, SshAccess.known_hosts),
        proxy_command=options.read("proxy_command", _command, None),
        system=options.read("switch_os", choice(*SYSTEMS), None),
    )


def read_ufm_access(options: Options) -> UfmAccess | None:
    """None on a fabric that UFM does not run."""
    address = options.read("ufm_url", _address, None)
    if address is None:
        return None
    access = UfmAccess(
        *address,
        user=options.read("ufm_user", text, None),
        password=options.read("ufm_password", _password, None),
        token=options.read("ufm_token", _token, None),
        ca_path=options.read("ufm_ca_path", lambda value: os.path.expanduser(text(value)), None),
        fingerprint=options.read("ufm_fingerprint", _fingerprint, None),
    )
    given = {name for name, value in options.values.items() if value is not None}
    if "ufm_token" not in given and not {"ufm_user", "ufm_password"} <= given:
        options.refuse("ufm_url", "needs a login. Add firmware_ufm_token, or firmware_ufm_user and _password.")
    if {"ufm_ca_path", "ufm_fingerprint"} <= given:
        options.refuse("ufm_fingerprint", "replaces firmware_ufm_ca_path. Keep one of them.")
    return access


def _paths(value: Any) -> tuple[str, ...]:
    # One string is one path, which may have spaces in it.
    return listed(text)([value] if isinstance(value, str) else value)


def _command(value: Any) -> str:
    try:
        shlex.split(text(value))
    except ValueError:
        raise ValueError("is not a command. Write it as 'ssh -W %h:%p bastion'.") from None
    return text(value)


def _address(value: Any) -> tuple[str, int]:
    form = "Write it as https://ufm.example.org, with the login in variables of its own."
    try:
        url = urlsplit(str(value).strip())
        port = url.port or 443
    except ValueError:
        raise ValueError(f"is not a URL. {form}") from None
    if url.scheme != "https":
        raise ValueError(f"must begin with https://, or the login would cross the network in the clear. {form}")
    plain_host = re.fullmatch(r"[a-z0-9_.:-]{1,253}", url.hostname or "") and "@" not in url.netloc
    if not plain_host or url.query or not re.fullmatch(r"(/(ufm|ufm_web|ufmRest|ufmRestV3))?/?", url.path):
        raise ValueError(f"must hold only the host and port. {form}")
    return str(url.hostname), port


def _password(value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError("is not text. Put it in quotes.")
    return value


def _token(value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[!-~]{1,4096}", value.strip()):
        raise ValueError("is not a token, which is one word. Put it in quotes.")
    return value.strip()


def _fingerprint(value: Any) -> str:
    digits = str(value).rpartition("=")[2].replace(":", "").strip().lower()
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise ValueError("is not a SHA-256 fingerprint. `openssl x509 -noout -fingerprint -sha256 -in FILE` gives it.")
    return digits

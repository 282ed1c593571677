"""Reads UFM's REST API. It sends only GET, follows no redirect, and quotes no reply in an error."""

from __future__ import annotations

import base64
import hashlib
import http.client
import json
import os
import re
import ssl
from typing import Any

from ...module_utils.core.errors import HostError
from ...module_utils.opensm.conf import is_secret
from .access import UfmAccess
from .deadline import connected

# The switches of the largest fabrics, with all their ports, come to some tens of megabytes.
REPLY_LIMIT = 256 * 2**20


def get(access: UfmAccess, route: str, timeout: float) -> Any:
    """The reply without its secret keys. Raises HostError."""
    tls = _tls_context(access)
    prefix, proof = _authorization(access)
    with connected(access.host, access.port, timeout) as connection:
        try:
            with tls.wrap_socket(connection, server_hostname=access.host) as secured:
                _check_fingerprint(access, secured)
                client = http.client.HTTPSConnection(access.host, access.port, context=tls)
                client.sock = secured
                client.request("GET", f"/{prefix}/{route}", headers={"Authorization": f"Basic {proof}"})
                with client.getresponse() as reply:
                    _check_status(reply.status, route)
                    body = reply.read(REPLY_LIMIT + 1)
        except ssl.SSLCertVerificationError as error:
            raise HostError(
                f"UFM's certificate is not trusted: {error.verify_message.rstrip('.')}. "
                "Set its CA in firmware_ufm_ca_path, or pin it with firmware_ufm_fingerprint."
            ) from None
        except (OSError, http.client.HTTPException, ValueError) as error:
            reason = getattr(error, "strerror", None) or type(error).__name__
            raise HostError(f"The HTTPS request to firmware_ufm_url failed: {reason}.") from None
    if len(body) > REPLY_LIMIT:
        raise HostError(f"UFM's answer to {route} is over {REPLY_LIMIT // 2**20} MiB.")
    try:
        return parse_reply(body)
    except ValueError:
        raise HostError(f"UFM's answer to {route} is not JSON. Check firmware_ufm_url.") from None


def parse_reply(body: bytes | str) -> Any:
    """Secret keys are dropped by the parser itself, so nothing downstream can show one. Raises ValueError."""
    try:
        return json.loads(body, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if not _is_secret(k)})
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _is_secret(key: str) -> bool:
    return is_secret(key) or bool(re.search("password|token|secret|credential", key, re.IGNORECASE))


def _tls_context(access: UfmAccess) -> ssl.SSLContext:
    path = access.ca_path
    try:
        folder = path is not None and os.path.isdir(path)
        tls = ssl.create_default_context(cafile=None if folder else path, capath=path if folder else None)
    except OSError as error:
        raise HostError(f"Cannot load firmware_ufm_ca_path, {path}: {error.strerror}.") from None
    if access.fingerprint:  # Which is checked instead, before anything is sent.
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    return tls


def _check_fingerprint(access: UfmAccess, secured: ssl.SSLSocket) -> None:
    if access.fingerprint and hashlib.sha256(secured.getpeercert(True) or b"").hexdigest() != access.fingerprint:
        raise HostError("UFM's certificate is not the one in firmware_ufm_fingerprint. Find out why it has changed.")


def _authorization(access: UfmAccess) -> tuple[str, str]:
    if access.token:
        return "ufmRestV3", access.token
    return "ufmRest", base64.b64encode(f"{access.user}:{access.password}".encode(errors="replace")).decode()


def _check_status(status: int, route: str) -> None:
    if status in (401, 403):
        raise HostError(f"UFM refused the login (HTTP {status}). Check firmware_ufm_token, or the user and password.")
    if 300 <= status < 400:
        raise HostError(
            f"UFM redirected the request (HTTP {status}). Check the login, and that this UFM is the active one."
        )
    if status != 200:
        raise HostError(f"UFM answered {route} with HTTP {status}.")

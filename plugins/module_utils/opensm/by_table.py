"""How OpenSM would read a file, according to the table of keys. Used where there is no OpenSM to run."""

from __future__ import annotations

import difflib
import functools
import re
from collections.abc import Mapping
from typing import Optional

from ..core.findings import Finding
from ..core.values import suggestion
from . import checks, conf
from .keys import IMAGINARY_KEYS
from .known_keys import BOOLEAN_KEYS, KNOWN_KEYS, LIMITS, NUMERIC_KEYS

_KEY = re.compile(r"[a-z][a-z0-9_]*")
_BYTE_ORDER_MARK = "\ufeff"
# Closer than this to a known key, a name is a typing mistake; further off, it may be a newer build's key.
_MISSPELT = 0.9


@functools.lru_cache(maxsize=8192)
def is_misspelt(key: str) -> bool:
    if key in KNOWN_KEYS:
        return False
    return not _KEY.fullmatch(key) or bool(difflib.get_close_matches(key, KNOWN_KEYS, 1, _MISSPELT))


def why_refused(key: str, value: str) -> Optional[str]:
    """Why OpenSM would not take this value. Secrets have a rule of their own, which never shows them."""
    number = conf.number(value)
    if key in NUMERIC_KEYS and number is None and not conf.is_secret(key):
        return f"{key} is not a number, so OpenSM skips the line."
    if key in LIMITS and not 0 <= (number or 0) <= LIMITS[key][0]:
        return f"{key} is not from 0 to {LIMITS[key][0]}, so OpenSM uses its default."
    return None


def taken_value(key: str, value: str) -> Optional[str]:
    """What OpenSM makes of one line. None if it skips the line."""
    if key in BOOLEAN_KEYS:
        return "TRUE" if value == "TRUE" else "FALSE"
    if key in IMAGINARY_KEYS or is_misspelt(key) or (key in NUMERIC_KEYS and conf.number(value) is None):
        return None
    return LIMITS[key][1] if why_refused(key, value) else value


def taken_keys(written: Mapping[str, str]) -> dict[str, str]:
    return {key: taken for key, value in written.items() if (taken := taken_value(key, value)) is not None}


def misread_lines(text: str) -> list[Finding]:
    findings = []
    for entry in conf.entries(text):
        key, value, where = entry.key, entry.value, f"line {entry.line}"
        if conf.key_name(key).lower() in IMAGINARY_KEYS or key == _BYTE_ORDER_MARK:
            continue
        if key not in KNOWN_KEYS:
            findings.append(_unknown_key(conf.without_numbers(key), where))
        elif reason := why_refused(key, value):
            configured, actual = value[:80] or "nothing", taken_value(key, value)
            findings.append(checks.SYNTAX("fault", reason, subject=where, configured=configured, actual=actual))
    return findings


def _unknown_key(key: str, where: str) -> Finding:
    name = conf.key_name(key)
    if name.startswith(_BYTE_ORDER_MARK):
        message = "The first key starts with a byte-order mark, so OpenSM skips that line."
        return checks.SYNTAX("fault", message, subject=where, fix="Save the file without the mark.")
    if name != key:
        return checks.SYNTAX("fault", f"OpenSM skips this line. Write '{name} VALUE', with a space.", subject=where)
    if is_misspelt(name):
        message = f"OpenSM has no key {name!r}, and skips the line.{suggestion(name.lower(), KNOWN_KEYS)}"
        return checks.SYNTAX("fault", message, subject=where)
    message = f"Railwright does not know the key {name}; a newer OpenSM may."
    fix = "Check it with `opensm -F FILE -c /dev/null` on the subnet manager."
    return checks.SYNTAX("advice", message, subject=where, fix=fix)

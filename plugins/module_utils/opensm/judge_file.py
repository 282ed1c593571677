"""Judges an opensm.conf by itself, for mistakes that OpenSM ignores without logging them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from typing import Optional

from ..core.findings import Finding, Status
from . import checks, conf
from .keys import IMAGINARY_KEYS
from .known_keys import KNOWN_KEYS

_WOULD_BE_TRUE = ("true", "yes", "on", "1")


def unreadable(text: str) -> Optional[Finding]:
    message = "The file is UTF-16 or holds NUL bytes, so OpenSM misreads it and keeps its defaults."
    return checks.SYNTAX("fault", message, fix="Save it as ASCII or UTF-8.") if "\0" in text else None


def repeated_keys(text: str) -> list[Finding]:
    values = Counter(key for key, _ in {(entry.key, entry.value) for entry in conf.entries(text)})
    return [
        checks.SYNTAX("advice", "The key is set more than once, and the last line wins.", subject=key)
        for key, count in sorted(values.items())
        # The cc_ca_ keys take one line for each service level.
        if count > 1 and key in KNOWN_KEYS and not key.startswith("cc_ca_")
    ]


def imaginary_keys(written: Collection[str], status: Status = "fault") -> list[Finding]:
    names = {conf.key_name(key).lower() for key in written}
    found = [
        checks.IMAGINARY_KEY(status, f"OpenSM ignores {key}. {real}", subject=key)
        for key, real in IMAGINARY_KEYS.items()
        if key in names
    ]
    return found or [checks.IMAGINARY_KEY("ok", "opensm.conf has none of the made-up keys found in some guides.")]


def silent_mistakes(text: str, boolean_keys: Collection[str]) -> list[Finding]:
    findings = []
    if re.search(r"\r[^\r\n]", text):
        message = "Lines end in a bare CR, so OpenSM reads several as one."
        findings.append(checks.SYNTAX("fault", message, fix="Save the file with Unix line endings."))
    for key, value in conf.parse(text).items():
        if key in boolean_keys and value != "TRUE" and value.lower() in _WOULD_BE_TRUE:
            message = f"OpenSM reads '{value}' as FALSE: only the word TRUE is true."
            findings.append(checks.SYNTAX("fault", message, subject=key, actual="FALSE", configured=value))
        elif conf.is_secret(key) and (conf.number(value) is None or key != conf.key_name(key).lower()):
            message = "A line with a secret key is not 'name number', so OpenSM keeps the default key."
            findings.append(checks.SYNTAX("fault", message, subject=conf.key_name(conf.without_numbers(key))))
    return findings

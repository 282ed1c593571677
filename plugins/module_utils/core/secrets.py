"""Finds the secrets in a file's text, so that no diff or finding shows them."""

from __future__ import annotations

import re
from typing import Optional

HIDDEN, NEW_HIDDEN = "(secret)", "(new secret)"

# The keys that guard management traffic (m_key, sm_key, sa_key, cc_key, am_key...) and the seed that derives them.
_FABRIC_KEY = re.compile(r"(?<![a-z0-9])([a-z0-9]{1,3}_?key|key_mgr_seed)(?![a-z0-9_])", re.IGNORECASE)
_PUBLIC = ("pkey", "qkey", "p_key", "q_key")
# A site may keep any variable in an environment file.
_CREDENTIAL = re.compile(r"(token|secret|passw|credential|auth|(?<!_[pq])_key)\w{0,80}[ \t]{0,80}=", re.IGNORECASE)


def first_fabric_key(text: str) -> Optional[re.Match[str]]:
    return next((match for match in _FABRIC_KEY.finditer(text) if match[1].lower() not in _PUBLIC), None)


def redacted(text: str, old_text: Optional[str] = None) -> str:
    """The text with every secret hidden, in comments too. Against `old_text`, a changed secret shows as changed."""
    old_lines = None if old_text is None else set(old_text.split("\n"))

    def hide(line: str) -> str:
        is_prose = line.lstrip().startswith("#") and not re.search(r"[0-9]", line)
        names = [name for name in (None if is_prose else first_fabric_key(line), _CREDENTIAL.search(line)) if name]
        if not names:
            return line
        is_new = old_lines is not None and line not in old_lines
        return f"{line[: min(name.end() for name in names)]} {NEW_HIDDEN if is_new else HIDDEN}"

    return "\n".join(hide(line) for line in text.split("\n"))

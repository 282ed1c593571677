"""opensm.conf and sharp_am.cfg: read as the programs read them, and edited a line at a time."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Optional

from ..core.secrets import HIDDEN, first_fabric_key

UNSET = "(null)"

_LINE = re.compile(r"(?P<head>[ \t]*(?P<key>[^ \t#]+)[ \t]*)(?P<value>[^#]*)")
_BLANKS = " \t\r\v\f"


@dataclass(frozen=True)
class KeyLine:
    line: int
    key: str
    value: str


def entries(text: str) -> list[KeyLine]:
    """Every line that is not blank or a comment, in order. A key with no value has ""."""
    found = []
    for number, line in enumerate(text.split("\n"), start=1):
        match = _LINE.match(line.rstrip("\r"))
        if match:
            # After a bare CR come what were meant as other lines, and those may hold secrets.
            value, glued, _ = match["value"].strip(_BLANKS).partition("\r")
            found.append(KeyLine(number, match["key"], f"{value} ..." if glued else _unquoted(value)))
    return found


def parse(text: str) -> dict[str, str]:
    """Key to value as written; the last of several wins. Secrets are included: see `without_secrets`."""
    return {entry.key: entry.value for entry in entries(text)}


def is_secret(key: str) -> bool:
    """Also true of a mistyped line's first word, such as M_KEY or m_key=0x1f."""
    return first_fabric_key(key) is not None


def without_secrets(keys: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in keys.items() if not is_secret(key)}


def shown(key: str, value: Optional[str], hidden: str = HIDDEN) -> Optional[str]:
    return hidden if value is not None and is_secret(key) else value


def mode_for(text: str) -> int:
    """For a file that does not exist yet."""
    return 0o600 if any(map(is_secret, parse(text))) else 0o644


def key_name(key: str) -> str:
    """A line's first word without an attached value, as in "key=value". After a secret's name, all is cut off."""
    secret = first_fabric_key(key)
    return re.split(r"[=:]", key[: secret.end()] if secret else key, maxsplit=1)[0][:80]


def without_numbers(key: str) -> str:
    """Findings quote a line's first word. A long number in it may be a secret that has lost the space before it."""
    return re.sub(r"0[xX][0-9a-fA-F]+|[0-9]{4}[0-9a-fA-F]*", "(number)", key)


def number(value: Optional[str]) -> Optional[int]:
    """As C's strtoul reads it with base 0, so a leading zero means octal."""
    match = re.fullmatch(r"0[xX]([0-9a-fA-F]{1,64})|(0[0-7]{0,30})|(-?[1-9][0-9]{0,30})", value or "")
    if not match:
        return None
    return int(match[1], 16) if match[1] else int(match[2], 8) if match[2] else int(match[3])


def same_value(one: Optional[str], other: Optional[str]) -> bool:
    return one == other or (number(one) is not None and number(one) == number(other))


def path_in(keys: Mapping[str, str], key: str) -> Optional[str]:
    value = keys.get(key)
    return None if value in (None, "", UNSET) else value


def edit(text: str, wanted: Mapping[str, Optional[str]]) -> str:
    """Give keys these values, touching no other line. None turns a key's lines into comments."""
    lines = text.split("\n")
    present = entries(text)
    last = {entry.key: entry for entry in present}
    for entry in present:
        value = wanted.get(entry.key, entry.value)
        if value is None:
            lines[entry.line - 1] = f"# {lines[entry.line - 1]}"
        elif entry is last[entry.key] and not same_value(entry.value, value):
            lines[entry.line - 1] = _with_value(lines[entry.line - 1], value)
    added = [f"{key} {value}" for key, value in wanted.items() if value is not None and key not in last]
    return append_lines("\n".join(lines), added)


def append_lines(text: str, lines: Iterable[str]) -> str:
    ending = "\r\n" if "\r\n" in text else "\n"
    added = "".join(line + ending for line in lines)
    return text + (ending if added and text and not text.endswith("\n") else "") + added


def _with_value(line: str, value: str) -> str:
    content = line.rstrip("\r")
    match = _LINE.match(content)
    if match is None:
        return line
    head = match["head"] if match["head"][-1] in " \t" else match["head"] + " "
    rest = content[match.start("value") + len(match["value"].rstrip(_BLANKS)) :]
    return head + value + rest + line[len(content) :]


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value

"""The error lines of one log, counted in bounded memory."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Optional

from ..core.secrets import HIDDEN, first_fabric_key
from .known import KnownError, Program
from .table import OF_A_JOB, UNLISTED, look_up

LONGEST_LINE = 2000
# Lines that the table lacks are told apart by their words, up to this many. The rest are counted together.
MOST_UNLISTED = 10
_MOST_NAMES = 20_000

# The stamps of NCCL, of UCX and SHARP, of nccl-tests, and of syslog.
_WRITER = re.compile(
    r"(?<![\w.-])(?P<a>[\w.-]{1,253}):(?P<pid>\d+):\d+ \[\d+\] |\[(?P<b>[A-Za-z][\w.-]{0,252}):(?P<id>\d+) *:\d+[\] ]"
    r"|(?<![\w.-])(?P<c>[\w.-]{1,253})(?:: Test NCCL| kernel: )"
)
_BEFORE_THE_MESSAGE = re.compile(r"^.*?(?=NCCL WARN |\bUCX\s+[A-Z]{4})|^.{0,120}?0x[0-9a-fA-F]{2} -> ")
_CODE = re.compile(r"\bERR [0-9A-F]{4}\b")
# An HCA's memory key has only its name in common with an M_Key.
_MEMORY_KEY_COMMAND = re.compile(r"mlx5_core .{0,120} [A-Z]+_MKEY\(0x\w+\) op_mod")
_NUMBER = re.compile(r"\w*\d\w*")


@dataclass
class Sighting:
    """Every line of one kind."""

    error: KnownError
    first_line: int
    text: str
    host: Optional[str]
    last_line: int = 0
    # By host, process and the words that matched, since one failure may print several of an error's lines.
    writers: Counter[tuple[Optional[str], Optional[str], str]] = field(default_factory=Counter)
    about: Counter[str] = field(default_factory=Counter)

    @property
    def times(self) -> dict[Optional[str], int]:
        """By host. Every rank of a node logs the same event, so the rank that logged most gives the count."""
        times: dict[Optional[str], int] = {}
        for (host, _, _), count in self.writers.items():
            times[host] = max(times.get(host, 0), count)
        return times


@dataclass
class ErrorLog:
    programs: Sequence[Program] = OF_A_JOB
    sightings: dict[tuple[KnownError, str], Sighting] = field(default_factory=dict)
    # OpenSM's.
    codes: Counter[str] = field(default_factory=Counter)

    def __bool__(self) -> bool:
        return bool(self.sightings)

    def read(self, number: int, line: str) -> Optional[KnownError]:
        line = line[:LONGEST_LINE]
        error = look_up(line, self.programs)
        if error is None:
            return None
        text, stamp = _BEFORE_THE_MESSAGE.sub("", line, count=1), _WRITER.search(line)
        host, process = (stamp["a"] or stamp["b"] or stamp["c"], stamp["pid"] or stamp["id"]) if stamp else (None, None)
        key = error, self._wording(error, text) if error in UNLISTED else ""
        if key not in self.sightings:
            self.sightings[key] = Sighting(error, number, _without_keys(text), host)
        seen = self.sightings[key]
        seen.last_line = number
        code = _CODE.search(line)
        writer = host, process, code[0] if code else _NUMBER.sub("", "".join(error.regex.findall(line)))[:40]
        if len(seen.writers) < _MOST_NAMES or writer in seen.writers:
            seen.writers[writer] += 1
        about = re.search(error.about, line) if error.about else None
        if about and (len(seen.about) < _MOST_NAMES or about[1] in seen.about):
            seen.about[about[1]] += 1
        if code:
            self.codes[code[0]] += 1
        return error

    def absorb(self, later: ErrorLog) -> None:
        for key, seen in later.sightings.items():
            own = self.sightings.setdefault(key, seen)
            if own is not seen:
                own.last_line = seen.last_line
                own.writers.update(seen.writers)
                own.about.update(seen.about)

    def _wording(self, error: KnownError, text: str) -> str:
        code = _CODE.search(text)
        wording = code[0] if code else _NUMBER.sub("", text)[:200]
        has_room = (error, wording) in self.sightings or sum(key[0] is error for key in self.sightings) < MOST_UNLISTED
        return wording if has_room else ""


def _without_keys(text: str) -> str:
    """OpenSM logs the keys that it refuses, and its own beside them."""
    key = None if _MEMORY_KEY_COMMAND.search(text) else first_fabric_key(text)
    return text[: key.end()] + _NUMBER.sub(HIDDEN, text[key.end() :]) if key else text

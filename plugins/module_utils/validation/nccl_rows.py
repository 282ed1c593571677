"""The rows of an nccl-tests table, in every release's layout, even when other output interrupts them."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple, Optional

from .nccl_run import Measurement

_TYPE = r"u?int(?:8|32|64)?|half|float(?:16|32|64)?|double|bfloat16|char|f(?:p8_|8)e[45]m[23]"
ROW_START = re.compile(rf"(\d{{1,20}})\s+\d{{1,20}}\s+({_TYPE})(?:\s+(?:sum|prod|min|max|avg|mulsum|none))?")
_NUMBER = re.compile(r"-?\d{1,20}(?:\.\d{1,20})?(?:e[-+]\d\d)?|N/A|-?nan|inf")
_ONLY_NUMBERS = re.compile(rf"(?: +(?:{_NUMBER.pattern}))+")
_FIELDS = 4
_FIELDS_WITH_ITERATIONS = 8


class Row(NamedTuple):
    size: int
    data_type: str
    halves: list[Measurement]


class RowReader:
    """nccl-tests prints a row in three pieces, so a log line can land after the first or the second."""

    def __init__(self) -> None:
        self._width = _FIELDS
        self._counts_wrong_values = True
        self._start: Optional[re.Match[str]] = None
        self._fields: list[str] = []

    @property
    def is_midway(self) -> bool:
        return self._start is not None

    def read_heading(self, heading: str) -> None:
        self._width = _FIELDS_WITH_ITERATIONS if "i_min" in heading else _FIELDS
        # Before 2.13 the column is a rounding error, which a good run has too.
        self._counts_wrong_values = "error" not in heading

    def read(self, text: str, hosts: Collection[str]) -> Optional[Row]:
        """The row that this text completes, if it does."""
        start = ROW_START.match(text)
        if start:
            self._start, self._fields = start, []
        if self._start is None:
            return None
        fields = _leading_fields(text[start.end() if start else 0 :], hosts)
        if not start and len(fields) < _FIELDS:
            return None
        self._fields += fields
        if len(self._fields) < 2 * self._width:
            return None
        row = Row(int(self._start[1]), self._start[2], self._halves())
        self._start = None
        return row

    def _halves(self) -> list[Measurement]:
        has_root = self._fields[0] == "-1" or len(self._fields) % 2 == 1
        fields = self._fields[has_root:]
        width = _FIELDS_WITH_ITERATIONS if len(fields) >= 2 * _FIELDS_WITH_ITERATIONS else _FIELDS
        return [self._measurement(*fields[at : at + _FIELDS]) for at in (0, width) if at + _FIELDS <= len(fields)]

    def _measurement(self, time: str, algbw: str, busbw: str, wrong: str) -> Measurement:
        count = _figure(wrong) if self._counts_wrong_values and "e-" not in wrong else 0
        return Measurement(_figure(time), _figure(algbw), _figure(busbw), count)


def _figure(field: str) -> float:
    return float(field) if field[-1].isdigit() else 0.0


def _leading_fields(text: str, hosts: Collection[str]) -> list[str]:
    if _ONLY_NUMBERS.fullmatch(text):  # Nearly every row.
        return text.split()
    fields = []
    for word in text.split():
        if _NUMBER.fullmatch(word):
            fields.append(word)
            continue
        # Other output begins here, with no space after the last field: "-1node01:12:12" or "0[2026-01-01".
        glued, *interruption = re.split(r"[:\[]", word, maxsplit=1)
        host = next((glued[cut:] for cut in range(min(len(glued), 12)) if glued[cut:] in hosts), "")
        field = _NUMBER.match(glued[: len(glued) - len(host)])
        if field and (interruption or word.endswith("NCCL")):
            fields.append(field[0])
        break
    return fields

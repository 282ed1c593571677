"""The output of the OSU micro-benchmarks, whose MB is 10^6 bytes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Optional

from ..causes.errors import ErrorLog
from .output import (
    LONGEST_LINE,
    SIMULATED,
    Quote,
    breaks_off,
    launch_failed,
    nodes_asked_for,
    pair_named_in,
    without_prefix,
)
from .transfer import Transfer

TITLE = re.compile(r"#\s*OSU\s+(\S+)\s+(.{0,80}?)\s*Test\b")
HEADING = re.compile(r"#\s*Size\s*(?:(?:Bi-)?Bandwidth\s*\(MB/s\)|Latency \(us\))")
_BENCHMARKS = {"Bandwidth": "osu_bw", "Bi-Directional Bandwidth": "osu_bibw", "Latency": "osu_latency"}
_ROW = re.compile(r"(\d{1,20})\s+(\d{1,12}\.\d\d+)(?:\s+(?:Pass|Fail))?(?:\s+[\d.]+)*")
_PART_OF_ROW = re.compile(r"\d+(?:\s+[\d.]+(?:\s+[PF]\w{0,2})?)?")
_BUFFERS = re.compile(r"Send Buffer on \w+ \((\w+)\) and Receive Buffer on \w+ \((\w+)\)|\b(M?[DH]) (M?[DH])\b")
_FAILED = re.compile(r"DATA VALIDATION ERROR|This test requires exactly two processes|\bUCX\s+ERROR\b")
# There is no footer: a table is whole when it reaches the size at which the benchmark stops by default.
LAST_SIZE = 4 * 2**20


def read_osu(lines: Iterable[str]) -> Iterator[Transfer]:
    transfer: Optional[Transfer] = None
    command, simulated = "", False
    # What stands between two tables: a script's heading, or the errors of an MPI that is starting.
    ends: tuple[str, ...] = ()
    errors = ErrorLog()
    for number, line in enumerate(lines, 1):
        line = line[:LONGEST_LINE]
        text = without_prefix(line)
        title = TITLE.search(text)
        untitled = HEADING.search(text) and (transfer is None or transfer.bandwidth)
        if title or untitled:
            if transfer:
                yield transfer
            transfer = _begin(title, text, command)
            transfer.ends, transfer.errors = ends, errors
            command, ends, errors = "", (), ErrorLog()
        elif SIMULATED.match(text):
            simulated = True
        elif re.search(r"\bosu_\w+", line) and not launch_failed(line):
            command, ends = line, pair_named_in(line) or ends
        elif transfer and _ROW.fullmatch(text):
            _read_row(transfer, Quote(number, line), text)
        else:
            if not (transfer.errors if transfer and not command else errors).read(number, line):
                ends = pair_named_in(text) or ends
            if transfer:
                _read(transfer, Quote(number, line), text)
        if transfer:
            transfer.simulated = simulated
    if transfer:
        transfer.errors.absorb(errors)
        yield transfer


def _begin(title: Optional[re.Match[str]], text: str, command: str) -> Transfer:
    if title:
        name = _BENCHMARKS.get(title[2]) if title[1].partition("-")[0] == "MPI" else None
    elif "Latency" in text:
        name = "osu_latency"
    else:
        name = "osu_bibw" if "Bi-" in text or "osu_bibw" in command else "osu_bw"
    if title and name is None:
        return Transfer(f"OSU {title[1]} {title[2]} Test", judged=False)
    transfer = Transfer(str(name), bidirectional=name == "osu_bibw", within_one_node=nodes_asked_for(command) == 1)
    if title and title[1] == "MPI":
        transfer.gpu_memory = False
    _read_buffers(transfer, command)
    return transfer


def _read_buffers(transfer: Transfer, text: str) -> None:
    buffers = _BUFFERS.search(text)
    if buffers:
        transfer.gpu_memory = any(kind != "H" for kind in buffers.groups() if kind)


def _read_row(transfer: Transfer, line: Quote, text: str) -> None:
    size, figure, *rest = text.split()
    if not transfer.judged:
        return
    if transfer.benchmark == "osu_latency":
        transfer.microseconds.add(int(size), float(figure))
        transfer.bandwidth.add(int(size), int(size) / max(float(figure), 0.01) / 1000)
    else:
        transfer.bandwidth.add(int(size), float(figure) / 1000)
    transfer.finished, transfer.ended_at = int(size) >= LAST_SIZE, line.number
    if "Fail" in rest:
        transfer.wrong = transfer.wrong or line


def _read(transfer: Transfer, line: Quote, text: str) -> None:
    if breaks_off(_PART_OF_ROW, text, line.text):
        transfer.finished = False
    elif "Send Buffer" in text:
        _read_buffers(transfer, text)
    elif launch_failed(line.text) or _FAILED.search(line.text):
        transfer.failure = transfer.failure or line

"""The output of perftest's bandwidth tests, as text or as --out_json."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from typing import Optional

from ..causes.errors import ErrorLog
from ..causes.perftest import PERFTEST
from ..causes.table import OF_PERFTEST, look_up
from .output import LONGEST_LINE, SIMULATED, Quote, breaks_off, launch_failed, pair_named_in, without_prefix
from .transfer import Transfer

TITLE = re.compile(
    r"\b(RDMA[_ ]Write(?:_imm)?|RDMA[_ ]Read|Send|Atomic[ _]\w+?)[ _](?:Multicast[ _])?(Bidirectional[ _])?"
    r"(?:Post[ _]List[ _])?(BW|Latency)[ _]Test"
)
HEADING = re.compile(r"#bytes\s+#iterations\s+(?:BW peak\[\S+\]\s+BW average\[(\S+)\]|t_(?:min|avg))")
JSON_FIELD = re.compile(r"\b(MsgSize|BW_average|MsgRate)\"?\s*:\s*(\d{1,20}(?:\.\d{1,20})?)")
_FAILED = re.compile(
    r"Failed status[ -]|Couldn't (?:init|post|allocate|create)"
    r"|Unable to init|Failed to modify QP|VALIDATION: FAILED"
)
_ROW = re.compile(r"(\d{1,20})\s+\d+\s+\d+\.\d+\s+(\d{1,12}\.\d+)\s+\d+\.\d+(?:\s+[\d.]+)*")
_PART_OF_ROW = re.compile(r"\d[\d.\s]*")
_ADDRESS = re.compile(r"(local|remote) address:?\s+LID\s+(0x[0-9a-f]+)")
_GPU_MEMORY = re.compile(r"--use_(?:cuda|rocm)|Picking device No|initializing CUDA|allocated GPU buffer|cuMemAlloc")
_GPU_MEMORY_INSIDE = re.compile(r"deallocating (?:RX )?GPU buffer|\bcuda_device\b")
# What older builds label MB/sec is MiB/sec too.
_GB_PER_UNIT = {"Gb/sec": 1 / 8, "MiB/sec": 2**20 / 1e9, "MB/sec": 2**20 / 1e9}
_LAST_SIZE = 8 * 2**20


def read_perftest(lines: Iterable[str]) -> Iterator[Transfer]:
    reader = _Reader()
    for number, line in enumerate(lines, 1):
        ended = reader.read(Quote(number, line[:LONGEST_LINE]))
        if ended:
            yield ended
    if reader.transfer:
        yield reader.transfer


class _Reader:
    def __init__(self) -> None:
        self.transfer: Optional[Transfer] = None
        self._unit: Optional[float] = None
        self._noted: dict[str, str] = {}
        self._next_uses_gpu = False
        self._next_ends: tuple[str, ...] = ()
        self._early_errors = ErrorLog(OF_PERFTEST)
        self._simulated = False

    def read(self, line: Quote) -> Optional[Transfer]:
        """Returns the test that this line follows, when it begins another."""
        text = without_prefix(line.text)
        self._simulated |= SIMULATED.match(text) is not None
        title, heading = TITLE.search(text), HEADING.search(text)
        failed = has_failed(text) or launch_failed(line.text)
        ended = self.transfer
        if title and not self._is_other_end(title):
            self._begin(_titled(title))
        elif heading and ended and ended.bandwidth:
            self._begin(Transfer(ended.benchmark, ended.bidirectional, within_one_node=ended.within_one_node))
        elif (heading or failed) and ended is None:
            self._begin(Transfer("perftest"))
        else:
            ended = None
        self._next_uses_gpu |= _GPU_MEMORY.search(text) is not None and "deallocating" not in text
        if not (self.transfer.errors if self.transfer else self._early_errors).read(line.number, line.text):
            self._next_ends = pair_named_in(text) or self._next_ends
        if self.transfer:
            self.transfer.simulated = self._simulated
            if heading:
                self._unit = _GB_PER_UNIT.get(heading[1])
                self.transfer.judged &= self._unit is not None
            elif failed:
                self.transfer.failure = self.transfer.failure or line
            else:
                self._read_details(self.transfer, line.text)
                self._read_results(self.transfer, text, line)
        return ended

    def _is_other_end(self, title: re.Match[str]) -> bool:
        """A server and a client that write to one file both print the title before either prints its table."""
        return self.transfer is not None and self._noted.get("title") == title[0] and not self._has_outcome

    @property
    def _has_outcome(self) -> bool:
        return self._unit is not None or bool(self.transfer and (self.transfer.failure or self.transfer.bandwidth))

    def _begin(self, transfer: Transfer) -> None:
        transfer.gpu_memory = self._next_uses_gpu or None
        transfer.ends, self._next_ends = self._next_ends, ()
        transfer.errors, self._early_errors = self._early_errors, ErrorLog(OF_PERFTEST)
        self.transfer, self._unit, self._noted, self._next_uses_gpu = transfer, None, {}, False

    def _read_details(self, transfer: Transfer, line: str) -> None:
        title, address = TITLE.search(line), _ADDRESS.search(line)
        if title:
            self._noted["title"] = title[0]
        # RoCE has no LIDs, and prints 0000 for both.
        if address:
            self._noted.setdefault(address[1], address[2])
            if address[2] != self._noted.setdefault("first LID", address[2]):
                self._noted["second LID"] = address[2]
            transfer.within_one_node = "remote" in self._noted and "second LID" not in self._noted
            if "second LID" in self._noted and not transfer.ends:
                transfer.ends = (f"LID {self._noted['first LID']}", f"LID {self._noted['second LID']}")
        if re.search(r"Link[ _]type\"?\s*:\s*\"?Ethernet", line):
            transfer.over_ethernet = True
        if _GPU_MEMORY_INSIDE.search(line):
            transfer.gpu_memory = True
        for name, value in JSON_FIELD.findall(line):
            self._noted[name] = value
            if name == "MsgRate" and self._noted.keys() >= {"MsgSize", "BW_average"}:
                size = int(float(self._noted["MsgSize"]))
                transfer.bandwidth.add(size, _in_gb_per_s(float(self._noted["BW_average"]), size, float(value)))
                self._noted["awaits brace"] = value
        if "awaits brace" in self._noted and "}" in line:
            transfer.finished = True

    def _read_results(self, transfer: Transfer, text: str, line: Quote) -> None:
        if self._unit is None:
            return
        row = _ROW.fullmatch(text.lstrip("# "))
        if row:
            # "BW peak" is 0 in a timed run, and otherwise the best single message; the average is the result.
            transfer.bandwidth.add(int(row[1]), float(row[2]) * self._unit)
            transfer.ended_at = line.number
            is_sweep = transfer.bandwidth.points[0][0] != int(row[1])
            transfer.finished = not is_sweep or int(row[1]) >= _LAST_SIZE
        elif text.startswith("-----") and transfer.bandwidth:
            transfer.finished = True
        elif breaks_off(_PART_OF_ROW, text, line.text):
            transfer.finished = False


def has_failed(line: str) -> bool:
    return bool(_FAILED.search(line) or look_up(line, (PERFTEST,)))


def _titled(title: re.Match[str]) -> Transfer:
    verb = re.split("[_ ]", title[1].removeprefix("RDMA").strip("_ "))[0].lower()
    is_bandwidth = title[3] == "BW"
    name = f"ib_{verb}_{'bw' if is_bandwidth else 'lat'}"
    return Transfer(name, bidirectional=title[2] is not None, judged=is_bandwidth and verb != "atomic")


def _in_gb_per_s(average: float, size: int, million_messages_per_s: float) -> float:
    """The JSON names no unit, but size times message rate tells which of the two it is."""
    by_rate = size * million_messages_per_s / 1000
    candidates = [average * unit for unit in _GB_PER_UNIT.values()]
    return min(candidates, key=lambda figure: abs(math.log1p(1000 * figure) - math.log1p(1000 * by_rate)))

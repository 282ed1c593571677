"""The aggregation nodes' packet counters, which show from the switches' side that SHARP carried traffic."""

from __future__ import annotations

import csv
import itertools
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Optional

from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from ..opensm.ibdiagnet import TIMEOUT
from ..topology.discovery import LocalPort
from . import checks

_BLOCK = "SHARP_PM_COUNTERS"
_SLOW_STAGES = "pkey,aguid,pm,speed_width_check,temp_sensing,virt"
# Small messages count in the first, and streaming aggregation in the others.
_TRAFFIC = ("packet_sent", "hba_received_pkts", "rcds_sent_packets")


def read_counters(host: Host, port: Optional[LocalPort]) -> dict[str, int]:
    """`dsc` dumps the counters. They are never cleared."""
    where = ["-i", port.device, "-p", str(port.number)] if port else []
    try:
        with tempfile.TemporaryDirectory(prefix="railwright-") as folder:
            argv = ["ibdiagnet", "--sharp", "--sharp_opt", "dsc,ad_hoc", "--skip", _SLOW_STAGES, *where, "-o", folder]
            done = host.run(argv, timeout=TIMEOUT)
            database = Path(folder, "ibdiagnet2.db_csv")
            if not database.exists():
                raise HostError(f"ibdiagnet wrote no database; NVIDIA's ibutils2 is needed. It said: {done.last_line}")
            with database.open(errors="replace") as lines:
                counters = parse_counters(lines)
    except OSError as error:
        raise HostError(f"Cannot keep ibdiagnet's files: {error.strerror}.") from error
    if not counters:
        raise HostError(f"ibdiagnet gave no packet counters in {_BLOCK}.")
    return counters


def parse_counters(lines: Iterable[str]) -> dict[str, int]:
    """Packets by the GUID of each aggregation node. Columns are found by name."""
    stripped = (line.strip()[:10_000].replace("\0", "").replace("\r", "") for line in lines)
    if f"START_{_BLOCK}" not in stripped:  # This also moves past the line.
        return {}
    counters: Counter[str] = Counter()
    try:
        for row in csv.DictReader(itertools.takewhile(lambda line: line != f"END_{_BLOCK}", stripped)):
            cells = {str(name).strip().lower(): str(cell).strip() for name, cell in row.items()}
            guid = next((cell for name, cell in cells.items() if "guid" in name), None)
            for number in (_number(cells.get(name, "")) for name in _TRAFFIC):
                if guid and number is not None:
                    counters[guid] += number
    except csv.Error:
        return {}
    return dict(counters)


def _number(cell: str) -> Optional[int]:
    if re.fullmatch(r"0x[0-9a-fA-F]{1,16}", cell):
        return int(cell, 16)
    return int(cell) if re.fullmatch(r"[0-9]{1,20}", cell) else None


def judge_counters(before: Mapping[str, int], after: Mapping[str, int]) -> Finding:
    changes = [after[guid] - before[guid] for guid in before if guid in after]
    risen = sum(change > 0 for change in changes)
    if risen:
        actual = f"on {risen} of {len(changes)} aggregation nodes"
        return checks.SHARP_COUNTERS("ok", "The aggregation counters rose during the test.", actual=actual)
    if not changes or min(changes) < 0:
        return checks.SHARP_COUNTERS("unknown", "The aggregation counters were cleared or lost during the test.")
    return checks.SHARP_COUNTERS(
        "fault", "NCCL's log says that SHARP carried the data, but no aggregation counter rose."
    )

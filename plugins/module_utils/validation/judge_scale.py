"""The verdicts that compare runs: across node counts, and with SHARP against without."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Optional

from ..core.findings import Finding, Status
from . import checks
from .marks import Marks
from .nccl_proof import sharp
from .nccl_run import Run
from .output import format_size
from .settings import SHARP_SIZE

# The share of its bandwidth that a collective must keep from one node count to the next. On two nodes all_reduce
# is about a third faster, so a healthy step to four keeps about 0.75, and a step with a slow node keeps half of that.
_COLLAPSE = 0.6


@dataclass(frozen=True)
class Gain:
    nodes: int
    size: int
    off: float
    on: float
    gain_percent: float


def judge_scaling(runs: Iterable[Run], marks: Marks) -> list[Finding]:
    alike: dict[tuple[str, int, int], dict[int, Run]] = defaultdict(dict)
    for run in runs:
        if run.complete and run.collective and run.ranks and run.nodes and run.nodes > 1:
            # Sizes are rounded down to a multiple of the ranks, so they differ a little from run to run.
            size = round(run.busbw.largest_size / 2**26)
            alike[run.collective, run.ranks // run.nodes, size][run.nodes] = run
    return [_judge_series(key[0], series, marks) for key, series in alike.items() if len(series) > 1 and key[2]]


def _judge_series(collective: str, by_nodes: dict[int, Run], marks: Marks) -> Finding:
    counts = sorted(by_nodes)
    figures = {count: by_nodes[count].busbw.at_largest_size or 0.0 for count in counts}
    # Against what each size of job could reach, since alltoall's ceiling falls by itself as nodes are added.
    shares = {count: figures[count] / marks.links_worth(by_nodes[count], collective) for count in counts}
    series = ", ".join(f"{figures[count]:.1f} GB/s on {count} nodes" for count in counts)
    for fewer, more in zip(counts, counts[1:]):
        if shares[more] < _COLLAPSE * shares[fewer]:
            message = f"Bandwidth collapses between {fewer} and {more} nodes."
            return checks.SCALING("fault", message, subject=collective, actual=series)
    return checks.SCALING("ok", "Bandwidth does not collapse as nodes are added.", subject=collective, actual=series)


def sharp_gains(off: Run, on: Run) -> list[Gain]:
    """Empty unless the logs prove that SHARP made the difference."""
    if not (off.complete and sharp(off) is False and sharp(on) and on.nodes):
        return []
    gains = []
    for size in sorted({SHARP_SIZE, on.busbw.largest_size}):
        without, with_sharp = off.busbw.at(size), on.busbw.at(size)
        if without and with_sharp:
            gains.append(Gain(on.nodes, size, without, with_sharp, round(100 * (with_sharp / without - 1), 1)))
    return gains


def judge_gain(gain: Gain, least: Optional[float]) -> Finding:
    lost = gain.gain_percent < 0
    status: Status = "advice" if lost else "ok"
    if least is not None and gain.gain_percent < 100 * least:
        status = "fault"
    return checks.SHARP_GAIN(
        status,
        f"SHARP is {abs(gain.gain_percent):.1f}% {'slower' if lost else 'faster'}.",
        subject=f"{gain.nodes} nodes, {format_size(gain.size)}",
        expected=None if least is None else f"a gain of at least {least:.0%}",
        actual=f"{gain.off:.1f} GB/s off, {gain.on:.1f} GB/s on",
    )

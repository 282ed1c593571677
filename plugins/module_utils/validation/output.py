"""What the output of every benchmark has in common: launchers' prefixes, their commands and their errors."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Optional

# No benchmark prints a longer line, and no pattern has to look at more.
LONGEST_LINE = 2000

# A log with this line holds no measurement, and every verdict on it says so.
SIMULATED = re.compile(r"#\s*SIMULATED\b")

# srun --label, mpirun --tag-output, mpiexec -l, pdsh, kubectl logs --prefix --timestamps, docker compose, and a quoted
# reply.
_PREFIX = re.compile(
    r"(?:\s*(?:\[[^\]]{0,200}\](?:<std(?:out|err)>)?:?|\d{4}-\d\d-\d\d[T ][\d:.,]+(?:Z|[+-][\d:]+)?"
    r"|[\w.-]+(?::| +\|)(?=\s|$)|>)){0,4}"
)
_LAUNCH_FAILED = re.compile(
    r"srun: error: \S+ tasks? \d|\*\*\* (?:JOB|STEP) \S+ ON \S+ CANCELLED|Job step aborted"
    r"|(?:mpirun|mpiexec|prterun) (?:noticed that process|detected that one or more|has exited due to)"
    r"|Primary job\s+terminated normally, but|BAD TERMINATION OF ONE|MPI_ABORT was invoked"
    r"|Segmentation fault|Caught signal \d|\(core dumped\)"
)
_RANK_LABEL = re.compile(r"\[\d+(?:,\d+)?\](?:<std(?:out|err)>:)?(?=\s)(?! \S*[A-Za-z])")
_HOST_NAME = re.compile(r"(?<![A-Za-z\d])(?:(?!mlx\d|cuda\d)[A-Za-z]+-?\d[A-Za-z\d]*|\d+\.\d+\.\d+\.\d+)")
_NODE_COUNT = re.compile(r"\b(?:srun|salloc)\b.*?\s(?:-N\s*|--nodes[= ])(\d{1,6})\b(?!-)")


@dataclass(frozen=True)
class Quote:
    """The line that shows something."""

    number: int
    text: str

    def __str__(self) -> str:
        text = " ".join(self.text.split())
        return f"line {self.number}: {text if len(text) <= 240 else text[:237] + '...'}"


def without_prefix(line: str) -> str:
    prefix = _PREFIX.match(line)
    return line[prefix.end() if prefix else 0 :].strip()


def without_labels(text: str, line: str) -> str:
    """`text` is `line` without its prefix. A launcher puts its label before each piece of a row that comes late."""
    label = line[: line.find(text)].strip()
    if not label:
        return text
    return _RANK_LABEL.sub(" ", text) if label.startswith("[") else text.replace(f"{label} ", "  ")


def breaks_off(start_of_row: re.Pattern[str], text: str, line: str) -> bool:
    """Whether `text`, which is `line` without its prefix, is a row cut short. "Swaps: 0" is a word and its value."""
    return start_of_row.fullmatch(text) is not None and not re.search(r"(?<![\w.<-])[A-Za-z]+: +\d+\s*$", line)


def pair_named_in(text: str) -> tuple[str, ...]:
    """Two hosts of one series, as in a command line, a script's heading or a file's name."""
    series: dict[str, dict[str, None]] = {}
    for name in _HOST_NAME.findall(text):
        series.setdefault(re.sub(r"\d", "", name), {})[name] = None
    return next((tuple(names) for names in series.values() if len(names) == 2), ())


def launch_failed(line: str) -> bool:
    return _LAUNCH_FAILED.search(line) is not None


def nodes_asked_for(command: str) -> Optional[int]:
    """From a Slurm command line that a job script echoed. mpirun's -N counts processes, so it is not read."""
    found = _NODE_COUNT.search(command)
    return int(found[1]) if found else None


def format_size(size: int) -> str:
    for unit, factor in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if size >= factor:
            return f"{size / factor:.4g} {unit}"
    return f"{size} B"

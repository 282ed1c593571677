"""What the operator sees on standard error while a playbook runs."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import COUNT_MARK, PROGRESS_MARK, visible

from .playbook import Event, output_of

_HOST_DONE = ("runner_on_ok", "runner_on_failed", "runner_on_unreachable")
_BY_MODULE = ("Read the other", "Read the managed")
_WARNING = "[WARNING]: "


@contextlib.contextmanager
def progress(*, verbose: bool) -> Iterator[Callable[[Event], None]]:
    """An event handler that shows a bar while hosts are read, then the rollout's own lines, and Ansible's warnings."""
    console = Console(stderr=True)
    columns = (TextColumn("Reading hosts"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=console, transient=True, disable=verbose or not console.is_terminal)
    reading, answered, directly = bar.add_task("", total=None), set[str](), 0

    def handle(event: Event) -> None:
        nonlocal directly
        data = event.get("event_data") or {}
        if event.get("event") in _HOST_DONE and str(data.get("play")).startswith(_BY_MODULE):
            answered.add(data.get("host", ""))
            bar.update(reading, completed=directly + len(answered))
        elif total := (data.get("res") or {}).get("railwright_host_count"):
            bar.update(reading, total=total)
        for line in output_of(event).splitlines() if not verbose else ():
            if line.startswith(PROGRESS_MARK):
                bar.update(reading, visible=False)
                print(line.removeprefix(PROGRESS_MARK), file=sys.stderr, flush=True)
            elif line.startswith(COUNT_MARK):
                directly = int(line.removeprefix(COUNT_MARK))
                bar.update(reading, completed=directly)
            elif line.startswith(_WARNING):
                print(f"Warning: {visible(line.removeprefix(_WARNING))}", file=sys.stderr, flush=True)

    with bar if not bar.disable else contextlib.nullcontext():
        yield handle

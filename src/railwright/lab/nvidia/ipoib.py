"""Takes a lab host's IPoIB interfaces down, or up again. They exist in sysfs alone and carry nothing."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from railwright.lab.nvidia.state import changing_state

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster


def has_ipoib() -> bool:
    """Call it on a host."""
    return any(state.read_text().strip() == "up" for state in Path("/sys/class/net").glob("ib*/operstate"))


def set_ipoib(lab: Cluster, host: str, *, up: bool) -> None:
    with changing_state(lab) as state:
        state.ipoib_down = [name for name in state.ipoib_down if name != host] + ([] if up else [host])
    for operstate in lab.path(host, "/sys/class/net").glob("ib*/operstate"):
        operstate.write_text("up\n" if up else "down\n")

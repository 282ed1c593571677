"""The IPoIB interfaces of a lab host. They exist in sysfs alone and carry nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from railwright.lab.nvidia.state import changing_state, read_state

if TYPE_CHECKING:
    from railwright.lab.api import Lab

ARPHRD_INFINIBAND = 32


def write_interfaces(lab: Lab, host: str) -> None:
    files = lab.files(host)
    state = "down" if host in read_state(lab).ipoib_down else "up"
    for number, hca in enumerate(hca for hca in lab.hosts[host].hcas if hca.on_fabric):
        files.write(f"/sys/class/net/ib{number}/type", f"{ARPHRD_INFINIBAND}\n")
        files.write(f"/sys/class/net/ib{number}/operstate", f"{state}\n")
        files.link(f"/sys/class/net/ib{number}/device", f"../../infiniband/{hca.device}/device")


def set_ipoib(lab: Lab, host: str, *, up: bool) -> None:
    with changing_state(lab) as state:
        state.ipoib_down = [name for name in state.ipoib_down if name != host] + ([] if up else [host])
    write_interfaces(lab, host)

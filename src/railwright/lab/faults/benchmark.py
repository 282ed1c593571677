"""Faults that no setting shows, and only a benchmark finds."""

from __future__ import annotations

from typing import TYPE_CHECKING

from railwright.lab.benchmarks.model import NO_DEVICE, SLOW
from railwright.lab.faults import Fault

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster


def _marked_by(path: str, name: str, summary: str, broken: str) -> Fault:
    def inject(lab: Cluster, host: str) -> str:
        lab.files(host).write(path, "")
        return f"{broken.format(host)} `railwright validate` finds that."

    def mend(lab: Cluster, host: str) -> str:
        lab.path(host, path).unlink(missing_ok=True)
        return f"Benchmarks on {host} are at full speed again."

    return Fault(name, summary, inject, mend)


FAULTS = (
    _marked_by(SLOW, "slow-node", "One node is slow, with every setting right", "{} runs benchmarks at half speed."),
    _marked_by(
        NO_DEVICE,
        "no-rdma-device",
        "Jobs cannot open the HCAs, as in a container without /dev/infiniband",
        "Jobs that include {} fall back to TCP.",
    ),
)

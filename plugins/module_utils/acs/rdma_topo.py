"""A second opinion from NVIDIA's own tool, where it is installed."""

from __future__ import annotations

from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from . import checks


def compare_with_rdma_topo(host: Host, bits_are_right: bool, groups_are_split: bool) -> list[Finding]:
    """Each kind of failure is compared by itself, or one that no change can mend would look new after the change."""
    if not host.which("rdma_topo"):
        return []
    try:
        done = host.run(["rdma_topo", "check"], timeout=20)
    except HostError as error:
        return [checks.RDMA_TOPO("unknown", str(error))]
    # This ends with the same exit status as a failed check.
    if "No supported topology" in done.stdout:
        return [checks.RDMA_TOPO("advice", "rdma_topo does not know this platform.", fix="Upgrade rdma-core.")]
    failures = [line[4:].strip() for line in done.stdout.splitlines() if line.startswith("FAIL")]
    if not failures and (done.returncode != 0 or "OK" not in done.stdout):
        return [checks.RDMA_TOPO("unknown", f"rdma_topo gave no verdict: {done.last_line}")]
    unexplained = [
        failure
        for failure in failures
        if not (groups_are_split if "iommu_group" in failure else "ACS" in failure and not bits_are_right)
    ]
    if unexplained:
        return [checks.RDMA_TOPO("fault", "rdma_topo fails on what Railwright finds correct.", actual=unexplained[0])]
    if not failures and not bits_are_right:
        return [checks.RDMA_TOPO("advice", "rdma_topo passes, but Railwright finds ACS wrong.")]
    return [checks.RDMA_TOPO("ok", "rdma_topo agrees with Railwright.")]

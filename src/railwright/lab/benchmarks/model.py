"""What each node of a job could carry, going by its registers, cables, modules and nccl.conf."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass

from railwright.lab.cluster import Cluster
from railwright.lab.fabric import Fabric
from railwright.lab.hardware.pci import ACS_CONTROL_OFFSET, PciDevice
from railwright.lab.hardware.platforms import GPU_CLASS, device_paths
from railwright.lab.hosts import Hca, Host

MARK = "# SIMULATED: printed by a stand-in from the state of a lab. No figure here was measured."
# In a host's /var/lib, where faults leave them.
SLOW = "/var/lib/lab/slow"
NO_DEVICE = "/var/lib/lab/no-rdma-device"
# How the stand-in for mpirun tells a benchmark where its ranks would be.
HOSTS_VARIABLE = "LAB_MPI_HOSTS"

_EFFICIENCY = 0.93
_REQUEST_REDIRECT, _COMPLETION_REDIRECT = 0x04, 0x08


@dataclass(frozen=True)
class Node:
    name: str
    # The environment over nccl.conf.
    settings: dict[str, str]
    # GB/s from GPU memory, by each rail that can be opened and has a link.
    rails: dict[str, float]
    gpudirect: bool

    @property
    def nccl_rails(self) -> dict[str, float]:
        if self.settings.get("NCCL_IB_DISABLE") == "1":
            return {}
        return {name: rate for name, rate in self.rails.items() if _selects(self.settings.get("NCCL_IB_HCA", ""), name)}


def job_hosts() -> tuple[list[str], int]:
    """The hosts of the job that this process is a rank of, and its number of processes."""
    if HOSTS_VARIABLE in os.environ:
        slots = dict(entry.split(":") for entry in os.environ[HOSTS_VARIABLE].split(","))
        return list(slots), sum(map(int, slots.values()))
    if "SLURM_STEP_NODELIST" not in os.environ:
        return [os.uname().nodename], 1
    listing = subprocess.check_output(["scontrol", "show", "hostnames", os.environ["SLURM_STEP_NODELIST"]], text=True)
    return listing.split(), int(os.environ["SLURM_NTASKS"])


def visible_gpus() -> int | None:
    """What a site's device cgroup leaves a step: only the GPUs that Slurm gave it. None outside a step."""
    if "SLURM_STEP_ID" not in os.environ:
        return None
    return len(list(filter(None, os.environ.get("CUDA_VISIBLE_DEVICES", "").split(","))))


def _is_short_of_cpus() -> bool:
    """A rank that is bound to one CPU shares it with NCCL's proxy thread."""
    return "SLURM_STEP_ID" in os.environ and int(os.environ.get("SLURM_CPUS_PER_TASK", 1)) < 2


def read_nodes(lab: Cluster, names: list[str]) -> list[Node]:
    fabric = lab.fabric
    return [_read_node(lab, fabric, lab.host(name)) for name in names]


def _read_node(lab: Cluster, fabric: Fabric, host: Host) -> Node:
    settings = {**_nccl_conf(lab, host.name), **os.environ}
    has_dma_buf = "P" not in lab.path(host.name, "/sys/module/nvidia/taint").read_text()
    gpudirect = has_dma_buf or lab.path(host.name, "/sys/module/nvidia_peermem").exists()
    gpudirect &= settings.get("NCCL_NET_GDR_LEVEL") not in ("LOC", "0")
    share = _EFFICIENCY * (0.5 if lab.path(host.name, SLOW).exists() or _is_short_of_cpus() else 1)
    rails = {}
    for rail in () if lab.path(host.name, NO_DEVICE).exists() else host.rails:
        cable = fabric.hca_cable(host.name, rail.device)
        through_cpu = not gpudirect or _redirected(lab, host, rail)
        if cable.up:
            rails[rail.device] = cable.gbps / 8 * share * (0.5 if through_cpu else 1)
    return Node(host.name, settings, rails, gpudirect)


def _nccl_conf(lab: Cluster, host: str) -> dict[str, str]:
    path = lab.path(host, "/etc/nccl.conf")
    lines = path.read_text(errors="replace").splitlines() if path.exists() else []
    return dict(line.partition("=")[::2] for line in reversed(lines))  # The first of two wins.


def _selects(wanted: str, device: str) -> bool:
    names = [entry.partition(":")[0] for entry in wanted.removeprefix("^").removeprefix("=").split(",")]
    exact = wanted.removeprefix("^").startswith("=")
    return any(device == name if exact else device.startswith(name) for name in names) != wanted.startswith("^")


def _redirected(lab: Cluster, host: Host, rail: Hca) -> bool:
    """Whether ACS sends this rail's traffic up to the CPU. A guest's registers are only emulated."""
    if host.platform == "vm":
        return False
    paths = device_paths(host)
    gpu = [path for path in paths if path[-1].class_code == GPU_CLASS][rail.rail or 0]
    if host.platform == "gb300":
        return bool(_acs_control(lab, host, gpu[2]) & _COMPLETION_REDIRECT)
    nic = next(path for path in paths if path[-1].hca == rail)
    return any(_acs_control(lab, host, path[-2]) & (_REQUEST_REDIRECT | _COMPLETION_REDIRECT) for path in (gpu, nic))


def _acs_control(lab: Cluster, host: Host, port: PciDevice) -> int:
    return lab.path(host.name, f"/sys/bus/pci/devices/{port.address}/config").read_bytes()[ACS_CONTROL_OFFSET]


def at_size(plateau: float, size: int, latency_us: float) -> float:
    """GB/s for one message."""
    return size / (latency_us * 1000 + size / plateau)

"""Faults that cost a GPU node its GPUDirect RDMA, or its bandwidth, without any error."""

from __future__ import annotations

from typing import TYPE_CHECKING

from railwright.lab.faults import Fault
from railwright.lab.hardware.modules import DRIVER_VERSION

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster

OLD_DRIVER = "550.90.07"
LOGIN_SCRIPT = "/etc/profile.d/zz-tuning.sh"


def _proprietary_driver_nodes(lab: Cluster) -> list[str]:
    return [host.name for host in lab.hosts_with_role("gpu") if host.platform == "h100"]


def _bare_metal_nodes(lab: Cluster) -> list[str]:
    return [host.name for host in lab.hosts_with_role("gpu") if host.platform != "vm"]


def _unload_peer_memory(lab: Cluster, name: str) -> str:
    lab.run(name, "modprobe -r nvidia_peermem")
    return f"nvidia_peermem is not loaded on {name}."


def _disable_acs_at_boot(lab: Cluster, name: str) -> str:
    lab.run(name, "rm -f /etc/systemd/system/*.wants/railwright-acs.service /etc/default/grub.d/railwright-acs.cfg")
    lab.run(name, "update-grub")
    return f"Nothing sets ACS at the next boot of {name}; its bits are still as they were."


def _set_width(lab: Cluster, name: str, lanes: int) -> str:
    device = lab.host(name).rails[-1].device
    lab.files(name).write(f"/sys/class/infiniband/{device}/device/current_link_width", f"{lanes}\n")
    return f"The PCIe link of {device} on {name} runs at x{lanes}."


def _set_driver(lab: Cluster, name: str, version: str) -> str:
    lab.files(name).write("/sys/module/nvidia/version", f"{version}\n")
    return f"{name} runs NVIDIA driver {version}."


def _override_nccl(lab: Cluster, name: str) -> str:
    lab.files(name).write(LOGIN_SCRIPT, "export NCCL_IB_DISABLE=1\n")
    return f"{LOGIN_SCRIPT} on {name} turns InfiniBand off for every job that starts from a login."


def _remove_override(lab: Cluster, name: str) -> str:
    lab.path(name, LOGIN_SCRIPT).unlink(missing_ok=True)
    return f"{LOGIN_SCRIPT} is gone from {name}."


FAULTS = (
    Fault("peermem-unloaded", "nvidia_peermem is not loaded", _unload_peer_memory, targets=_proprietary_driver_nodes),
    Fault("acs-not-at-boot", "ACS will be back on after a reboot", _disable_acs_at_boot, targets=_bare_metal_nodes),
    Fault(
        "narrow-pcie-link",
        "One HCA's PCIe link has trained at half its width",
        lambda lab, name: _set_width(lab, name, 8),
        lambda lab, name: _set_width(lab, name, 16),
        targets=_bare_metal_nodes,
    ),
    Fault(
        "old-gpu-driver",
        "One node runs an older NVIDIA driver than its peers",
        lambda lab, name: _set_driver(lab, name, OLD_DRIVER),
        lambda lab, name: _set_driver(lab, name, DRIVER_VERSION),
    ),
    Fault("nccl-overridden", "A login script sets NCCL_IB_DISABLE=1", _override_nccl, _remove_override),
)

"""Faults inside one GPU node."""

from __future__ import annotations

from typing import TYPE_CHECKING

from railwright.lab.faults import Fault
from railwright.lab.hardware.pci import ACS_ISOLATION, write_acs_control
from railwright.lab.hardware.platforms import GPU_CLASS, device_paths

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster

NCCL_CONF = "/etc/nccl.conf"
OLD_FIRMWARE = {"ConnectX-7": "28.36.1010", "ConnectX-8": "40.43.1014"}


def turn_acs_on(lab: Cluster, name: str) -> str:
    """On every port of the switch beside the first GPU, and on the root port above it."""
    paths = device_paths(lab.host(name))
    gpu = next(path for path in paths if path[-1].class_code == GPU_CLASS)
    for path in paths:
        if path[0] is gpu[0] and path[-1].has_acs:
            write_acs_control(lab.path(name, f"/sys/bus/pci/devices/{path[-1].address}/config"), ACS_ISOLATION)
    return f"ACS redirects again on the bridges around GPU {gpu[-1].address} of {name}."


def edit_nccl_conf(lab: Cluster, name: str) -> str:
    path = lab.path(name, NCCL_CONF)
    edit = f"NCCL_IB_HCA=={lab.host(name).rails[0].device}"
    lines = path.read_text().splitlines() if path.exists() else []
    lines = [edit if line.startswith("NCCL_IB_HCA=") else line for line in lines]
    lab.files(name).write(NCCL_CONF, "\n".join(lines if edit in lines else [*lines, edit]) + "\n")
    return f"{NCCL_CONF} on {name} now says {edit}, which leaves NCCL one rail."


def downgrade_firmware(lab: Cluster, name: str) -> str:
    return _set_firmware(lab, name, OLD_FIRMWARE[lab.host(name).rails[0].chip.name])


def restore_firmware(lab: Cluster, name: str) -> str:
    return _set_firmware(lab, name, lab.host(name).rails[0].chip.firmware)


def _set_firmware(lab: Cluster, name: str, version: str) -> str:
    first = lab.host(name).rails[0]
    # A virtual function runs its adapter's firmware, and the only one belongs to the first rail.
    for hca in (first, *(hca for hca in lab.host(name).hcas if hca.purpose == "virtual")):
        lab.files(name).write(f"/sys/class/infiniband/{hca.device}/fw_ver", f"{version}\n")
    return f"{first.device} of {name} runs firmware {version}."


FAULTS = (
    Fault("acs-on", "ACS redirection is back on between a GPU and its HCA", turn_acs_on),
    Fault("nccl-edited", "Someone cut NCCL_IB_HCA in /etc/nccl.conf to one rail", edit_nccl_conf, in_light_lab=True),
    Fault("old-hca-firmware", "One HCA runs firmware below the minimum", downgrade_firmware, restore_firmware),
)

"""What is checked about GPUDirect RDMA, other than ACS."""

from __future__ import annotations

from ..core.findings import Check, apply_command

AFFINITY = Check(
    "gpudirect.affinity",
    "Each GPU shares a PCIe switch with a NIC (PIX or PXB), or has one through Data Direct or a Grace CPU.",
    "Look for a missing adapter in `lspci -d 15b3:`. If the node is built this way, declare gpudirect_pairs.",
)
PEER_MEMORY = Check(
    "gpudirect.peer_memory",
    "NICs can reach GPU memory, through dma-buf or through a loaded nvidia_peermem.",
    apply_command("gpudirect"),
)
PEER_MEMORY_BOOT = Check(
    "gpudirect.peer_memory_boot",
    "Where nvidia_peermem is needed, it is listed for boot, and modprobe's configuration lets it load.",
    apply_command("gpudirect"),
)
PCIE_LINK = Check(
    "gpudirect.pcie_link",
    "The PCIe links above each GPU and rail are at full width, and each rail's own link at full speed.",
    "Drain the node and reseat the card, its riser or its cable.",
)
PORT = Check(
    "gpudirect.port",
    "Each rail's port is active at gpudirect_rate, or else at the rate of the node's fastest rail.",
    "Check the cable and the switch port. If the port is not a rail, list the real rails in gpudirect_pairs.",
)
MEMLOCK = Check(
    "gpudirect.memlock",
    "Jobs may lock enough memory for RDMA: slurmd may, also after its next start, and Slurm gives them no lower limit.",
    "Set LimitMEMLOCK=infinity in a drop-in for slurmd.service and restart slurmd. systemd ignores limits.conf.",
)
VERSIONS = Check(
    "gpudirect.versions",
    "Nodes with the same GPU model run the same NVIDIA driver and the same OFED.",
    "Install the version that the other nodes have, and reboot.",
)
PEERS = Check(
    "gpudirect.peers",
    "Nodes with the same GPU model have the same number of GPUs, and the same rails at the same rate.",
    "Compare `lspci` and `ibstat` with a healthy node's. Keep the node out of jobs until they agree.",
)

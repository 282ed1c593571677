"""What the kernel logs about HCAs, the IOMMU and GPU peer memory."""

from __future__ import annotations

from .known import Effect, KnownError, Program, unlisted

_MLX5 = "Linux: drivers/net/ethernet/mellanox/mlx5/core"
_ADDRESS = r"\b((?:[0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])\b"
_MODULE = "Read the port's module: mlxlink -d DEVICE -c -m"

_FAILURES = (
    KnownError(
        r"DMAR: ?\[DMA (?:Read|Write)|AMD-Vi: Event logged \[IO_PAGE_FAULT|arm-smmu-v3.{0,40}event 0x\w+ received",
        Effect.BREAKS,
        "The IOMMU blocked a device's access to memory. If that is an HCA or a GPU, GPUDirect RDMA fails.",
        ("ACS sends traffic between GPU and HCA up to the IOMMU", "the IOMMU translates, as without iommu=pt"),
        "Find the device with `lspci -s ADDRESS`. Then check ACS: sudo lspci -vvv | railwright inspect",
        "Linux: drivers/iommu (intel/dmar.c, amd/iommu.c, arm/arm-smmu-v3)",
        _ADDRESS,
    ),
    KnownError(
        r"(?:nvidia.peermem|nv_peer_mem)'?: (?:Unknown symbol|disagrees about version|Invalid argument)",
        Effect.BREAKS,
        "The peer-memory module does not load, so GPUDirect RDMA needs DMA-BUF.",
        (
            "it was built before NVIDIA's OFED was installed or upgraded",
            "the kernel's own RDMA stack is in use, which has no peer-memory interface",
        ),
        "Reinstall the GPU driver after OFED, or use the open driver with DMA-BUF. To see what is built: dkms status",
        "Linux: kernel/module; github.com/Mellanox/nv_peer_memory/issues/84",
    ),
    KnownError(
        r"High temperature on sensors|Port module event\[error\].*High Temperature",
        Effect.BREAKS,
        "An HCA or its transceiver is too hot.",
        ("too little air reaches it",),
        f"Check the node's fans. {_MODULE}",
        f"{_MLX5}/events.c",
        _ADDRESS,
    ),
    KnownError(
        r"Port module event\[error\]",
        Effect.BREAKS,
        "An HCA refused its cable or transceiver.",
        ("the module is faulty, is not supported, or draws too much power: the line says which",),
        _MODULE,
        f"{_MLX5}/events.c",
        _ADDRESS,
    ),
    KnownError(
        r"device's health compromised|Will cause a leak of a command resource",
        Effect.BREAKS,
        "An HCA's firmware has stopped answering.",
        ("the firmware crashed", "the card overheated, or fell off the PCIe bus"),
        "Drain the node and power-cycle it. Then check the firmware's release: flint -d DEVICE query",
        f"{_MLX5}/health.c, cmd.c",
        _ADDRESS,
    ),
    KnownError(
        r"mlx5_core .*failed, status limits exceeded",
        Effect.BREAKS,
        "An HCA's firmware has run out of a resource.",
        ("too many processes or queues use the HCA at once, for the limits that its firmware is set to",),
        "Start fewer ranks on the node, or raise the limit. To see the firmware's settings: mlxconfig -d DEVICE query",
        f"{_MLX5}/cmd.c; github.com/openucx/ucx/issues/6049",
        _ADDRESS,
    ),
    KnownError(
        r"mlx5_core .*available PCIe bandwidth, limited by",
        Effect.UNCLEAR,
        "An HCA has less PCIe bandwidth than it can use.",
        ("its slot is narrower or older than the card", "the link has trained down"),
        "Tell the two apart: sudo lspci -vvv | railwright inspect",
        "Linux: drivers/pci/pci.c",
        _ADDRESS,
    ),
    KnownError(
        r"Detected insufficient power on the PCIe slot",
        Effect.WARNS,
        "An HCA's slot advertises less power than the card may need.",
        ("the slot states a wrong limit, which is common and often harmless",),
        f"It matters if the link is down or slow. {_MODULE}",
        f"{_MLX5}/events.c",
        _ADDRESS,
    ),
    KnownError(
        r"Port module event: .*Cable unplugged|mlx5_core .*: Link down",
        Effect.UNCLEAR,
        "A port had no link.",
        ("it has no cable, or was only starting", "its cable is loose or failing"),
        "See whether it is up now: ibstat | railwright inspect",
        f"{_MLX5}/events.c, en_main.c",
        _ADDRESS,
    ),
)
_OTHERS = r"(?:mlx5_core|infiniband mlx5_\d+:) .*(?:[Ff]ail|[Ee]rror|timeout|assert)|PCIe Bus Error|NVRM: Xid"

KERNEL = Program(
    "Linux",
    ("mlx5_", "DMAR", "AMD-Vi", "arm-smmu", "peer", "PCIe ", "NVRM", "Port module", "compromised", "a leak", "sensors"),
    _FAILURES,
    (unlisted(_OTHERS, Effect.UNCLEAR, "The kernel", "Linux: drivers"),),
)

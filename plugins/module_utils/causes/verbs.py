"""What libibverbs and the HCA report, in the words of whichever program passes it on: NCCL, UCX or perftest."""

from __future__ import annotations

from .known import Effect, KnownError, Program

_STATUSES = "rdma-core: libibverbs/verbs.h (ibv_wc_status); NCCL: src/transport/net_ib; UCX: ib_mlx5_log.c"
_EVENTS = "rdma-core: libibverbs/enum_strs.c; NCCL: src/transport/net_ib/common.cc; UCX: ib_device.c"
_EVENT = r"[Aa]sync (?:fatal )?event.{0,200}?"
_PEER = r"from peer ([^\s<]+)"
_DEVICE = r"\b(mlx\d_\w+(?::\d+)?)"
_MEMLOCK = "the limit on locked memory is too low, as it often is under slurmd or in a container"
_SHOW_LIMIT = "Set it to unlimited. Check it from inside a job: ulimit -l"
_KERNEL_LOG = "Read the kernel's log on that node: sudo dmesg | railwright inspect"
_LINK_HEALTH = "Read the link's errors and its module's power on that node: mlxlink -d DEVICE -c -m"
_REGISTRATION = r"(?:ibv|mlx5dv)_reg_(?:dmabuf_)?mr"


def _status(numbers: str, words: str) -> str:
    """NCCL and perftest print a completion's status as a number, and UCX in words."""
    return (
        rf"(?:Got completion (?:from peer \S+ )?with (?:error |status=(?:\w+\()?)|Failed status(?: |[ -][A-Za-z ]+\())"
        rf"(?:{numbers})\b|(?:{words})(?: error)? on \S+ \(synd"
    )


_COMPLETIONS = (
    KnownError(
        _status("4", "Local protection"),
        Effect.BREAKS,
        "The HCA could not reach the memory that it was given (completion status 4, often with vendor error 81).",
        (
            "ACS redirects PCIe traffic between the GPU and the HCA, which breaks GPUDirect RDMA",
            "the IOMMU translates that traffic",
            "the program freed the buffer",
        ),
        "If the job runs with NCCL_NET_GDR_LEVEL=0, it is ACS or the IOMMU. "
        "Check that node: sudo lspci -vvv | railwright inspect",
        _STATUSES,
    ),
    KnownError(
        _status("12", "Transport retry count exceeded"),
        Effect.FOLLOWS,
        "A peer stopped answering, and the HCA ran out of retries (completion status 12, often with vendor error 129).",
        (
            "the peer's process or node died",
            "a link on the way is down or flapping",
            "these two ports cannot reach each other, as on separate rails, or on RoCE with a wrong GID index",
            "NCCL_IB_TIMEOUT is too short for a large or congested fabric",
        ),
        "Check the peer's log, then the cables on the way to it: ibqueryerrors | railwright inspect",
        _STATUSES,
        _PEER,
    ),
    KnownError(
        _status("13", "Receive-no-ready retry count exceeded"),
        Effect.FOLLOWS,
        "A peer had no buffer ready to receive (completion status 13).",
        ("the peer's process is stalled", "the two ends were started with different options"),
        "Check the peer's log, and compare the two command lines.",
        _STATUSES,
        _PEER,
    ),
    KnownError(
        _status("10|11", "Remote access|Remote operation|Remote OP"),
        Effect.FOLLOWS,
        "The peer's HCA could not reach its own memory (completion status 10 or 11).",
        ("ACS or the IOMMU breaks GPUDirect RDMA on the peer", "the peer freed the buffer, or is exiting"),
        "Try NCCL_NET_GDR_LEVEL=0. Check the peer: sudo lspci -vvv | railwright inspect",
        _STATUSES,
        _PEER,
    ),
    KnownError(
        _status("1|9", "Local length|Invalid request"),
        Effect.FOLLOWS,
        "The two ends disagree about a message (completion status 1 or 9).",
        ("their message sizes, options or library versions differ", "their ports have different MTUs"),
        "Compare the two command lines, then active_mtu on both nodes: ibv_devinfo",
        _STATUSES,
        _PEER,
    ),
    KnownError(
        _status("5", "WR flushed because QP in error state"),
        Effect.ECHOES,
        "A request was flushed, since its connection had already failed (completion status 5).",
        ("an earlier error on this rank or its peer", "these two HCAs cannot reach each other"),
        "Give the logs of all ranks, so that the first error can be found.",
        _STATUSES,
        _PEER,
    ),
    KnownError(
        _status(r"\d+", "Local QP operation|Memory window bind|Bad response|Local access|Remote side aborted"),
        Effect.FOLLOWS,
        "The HCA completed a request with an error.",
        ("a fault in the HCA, its firmware or its driver", "a fault in the program"),
        _KERNEL_LOG,
        _STATUSES,
        _PEER,
    ),
    KnownError(
        r"mlx5: .{0,260}got completion with error",
        Effect.FOLLOWS,
        "A request failed in the HCA, and its provider printed the raw completion.",
        ("ACS or the IOMMU keeps the HCA from GPU memory", "a buffer was freed while it was in use"),
        "The program's own error line has the status. Check that node: sudo lspci -vvv | railwright inspect",
        "rdma-core: providers/mlx5/cq.c",
        r"mlx5: ([\w.-]+): got",
    ),
)
_ASYNC_EVENTS = (
    KnownError(
        _EVENT + "port error",
        Effect.BREAKS,
        "A port of this node went down while the job ran: its own link is flapping.",
        ("a loose, dirty or failing cable or transceiver", "the switch or its port was reset"),
        _LINK_HEALTH,
        _EVENTS,
        _DEVICE,
    ),
    KnownError(
        _EVENT + "port active",
        Effect.FOLLOWS,
        "A port came back up while the job ran, so its link had been down.",
        ("a loose, dirty or failing cable or transceiver",),
        _LINK_HEALTH,
        _EVENTS,
        _DEVICE,
    ),
    KnownError(
        _EVENT + "local catastrophic error",
        Effect.BREAKS,
        "An HCA failed while the job ran.",
        ("its firmware crashed or was reset", "it overheated", "it fell off the PCIe bus"),
        _KERNEL_LOG,
        _EVENTS,
        _DEVICE,
    ),
    KnownError(
        _EVENT + "(?:work queue (?:catastrophic )?error|CQ error)",
        Effect.FOLLOWS,
        "The HCA closed a connection after a request that it could not carry out.",
        ("ACS or the IOMMU keeps it from GPU memory", "a buffer was freed while the peer still used it"),
        "Try NCCL_NET_GDR_LEVEL=0. Check that node: sudo lspci -vvv | railwright inspect",
        _EVENTS,
        _DEVICE,
    ),
    KnownError(
        _EVENT + "(?:client reregistration|SM change|LID change|P_Key change|GID table change)|GID table changed",
        Effect.WARNS,
        "A port was set up again while the job ran.",
        ("the subnet manager restarted or failed over", "a partition or an address changed"),
        "If it comes in every run, read OpenSM's log: railwright inspect /var/log/opensm.log",
        _EVENTS,
        _DEVICE,
    ),
)
_CALLS = (
    KnownError(
        rf"(?:{_REGISTRATION}|ibv_create_[cq][pq]).{{0,200}}Cannot allocate memory|Please set max locked memory"
        r"|Call to ibv_(?:reg_mr|create_qp|create_cq) failed(?! with)",
        Effect.STOPS,
        "Memory could not be locked for the HCA.",
        (_MEMLOCK, "the node, or the GPU's BAR1 window, is out of memory"),
        _SHOW_LIMIT,
        "NCCL: src/misc/ibvwrap.cc and its troubleshooting guide; UCX: src/uct/ib/base/ib_log.c",
    ),
    KnownError(
        r"ibv_reg_dmabuf_mr.{0,200}failed.{0,40}not supported",
        Effect.STOPS,
        "The HCA's driver could not register GPU memory through DMA-BUF.",
        ("the driver is too old for DMA-BUF", "this release of NCCL does not fall back to nvidia_peermem"),
        "Update them. Until then, set NCCL_DMABUF_ENABLE=0 and load the module: sudo modprobe nvidia_peermem",
        "NCCL: src/misc/ibvwrap.cc; github.com/NVIDIA/nccl/issues/778",
    ),
    KnownError(
        _REGISTRATION + r".{0,200}failed|Couldn't register (?:\w+ )?MR",
        Effect.STOPS,
        "Memory could not be registered with the HCA.",
        ("it is GPU memory, and neither nvidia_peermem nor DMA-BUF works", _MEMLOCK),
        "Check `ulimit -l` in a job, and load the module: sudo modprobe nvidia_peermem",
        "NCCL: src/misc/ibvwrap.cc; UCX: src/uct/ib/base/ib_md.c; rdma-core: libibverbs/examples",
    ),
    KnownError(
        r"ibv_(?:modify_qp|create_ah).{0,300}(?:timed out|unreachable|No route to host)",
        Effect.STOPS,
        "A connection could not be set up, since the peer's address did not answer.",
        ("the two HCAs are on rails or subnets that do not reach each other", "NCCL_IB_HCA includes a stray port"),
        "Try NCCL_CROSS_NIC=0, and list only the rails in NCCL_IB_HCA. Compare both nodes: show_gids",
        "NCCL: src/misc/ibvwrap.cc; UCX: src/uct/ib/base/ib_device.c",
        _DEVICE,
    ),
    KnownError(
        r"ibv_(?:modify_qp|create_ah).{0,300}failed",
        Effect.STOPS,
        "A connection could not be set up with this port's address.",
        ("on RoCE, NCCL_IB_GID_INDEX names a wrong or empty GID", "one end is InfiniBand and the other Ethernet"),
        "Unset NCCL_IB_GID_INDEX, and list only the rails in NCCL_IB_HCA. Compare both nodes: show_gids",
        "NCCL: src/misc/ibvwrap.cc and its troubleshooting guide",
        _DEVICE,
    ),
    KnownError(
        r"ibv_open_device.{0,60}failed|Unable to (?:open|query) device",
        Effect.STOPS,
        "An HCA is listed, but could not be opened.",
        (
            "the container or job was not given its file in /dev/infiniband",
            "the HCA or its driver has failed",
            "too many processes have opened it",
        ),
        "List the HCAs that open from inside a job: ibv_devinfo",
        "NCCL: src/transport/net_ib, src/misc/ibvwrap.cc",
        r"(?:open|query) device (\S+)",
    ),
    KnownError(
        r"Call to (?:ibv|mlx5dv)_\w+(?:\(\))? failed",
        Effect.STOPS,
        "A call to libibverbs failed.",
        (_MEMLOCK, "libibverbs does not match the kernel's driver", "the HCA has failed"),
        f"Check `ulimit -l` in a job. {_KERNEL_LOG}",
        "NCCL: src/misc/ibvwrap.cc",
    ),
    KnownError(
        r"libibverbs: Warning: RLIMIT_MEMLOCK",
        Effect.STOPS,
        "Hardly any memory may be locked for the HCA.",
        (_MEMLOCK,),
        _SHOW_LIMIT,
        "rdma-core: libibverbs/init.c",
    ),
    KnownError(
        r"no userspace device-specific driver found|couldn't load driver '(?:lib)?mlx5",
        Effect.STOPS,
        "libibverbs has no provider for an HCA.",
        ("the mlx5 provider is missing from the image, or is of another release than libibverbs",),
        "Install libibverbs and its providers from one release. Then check from inside a job: ibv_devinfo",
        "rdma-core: libibverbs/init.c, libibverbs/dynamic_driver.c",
    ),
)

VERBS = Program(
    "libibverbs",
    ("completion", "status", "(synd", "sync ", "GID table", "ibv", "mlx5dv", "locked", "Unable to", " MR"),
    (*_COMPLETIONS, *_ASYNC_EVENTS, *_CALLS),
)

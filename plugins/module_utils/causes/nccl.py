"""NCCL's own error lines, and those of PyTorch about it. What it passes on from the HCA is in verbs.py."""

from __future__ import annotations

from .known import Effect, KnownError, Program, unlisted

_ALL_RANKS = "Give the logs of all ranks, run with NCCL_DEBUG=INFO, so that the first error can be found."
_TRANSPORT = "NCCL: src/transport/net_ib"
_PATHS = "NCCL: src/graph/paths.cc"

# Why a job took TCP.
IB_DISABLED = KnownError(
    r"NCCL_IB_DISABLE set by environment to [1-9]",
    Effect.WARNS,
    "NCCL_IB_DISABLE is set.",
    (),
    "Remove it from the job's environment and from nccl.conf.",
    _TRANSPORT,
)
NO_VERBS_LIBRARY = KnownError(
    r"Failed to open libibverbs",
    Effect.STOPS,
    "libibverbs could not be loaded.",
    (),
    "Install libibverbs and its mlx5 provider where the job runs; in a container, that is the image.",
    "NCCL: src/misc/ibvsymbols.cc",
)
NO_DEVICE = KnownError(
    r"NET/(?:IB|SPCX) ?: (?:No device found|Unable to open device)",
    Effect.STOPS,
    "NCCL found no usable HCA.",
    (),
    "Give the container /dev/infiniband, and check that the ports are active and that NCCL_IB_HCA names them.",
    _TRANSPORT,
)

# Why its data went through host memory.
GDR_LEVEL = KnownError(
    r"NCCL_NET_GDR_LEVEL set by environment to (?:LOC|0)\b",
    Effect.WARNS,
    "NCCL_NET_GDR_LEVEL turns it off.",
    (),
    "Remove that setting.",
    _PATHS,
)
GPU_TOO_FAR = KnownError(
    r"(?:NET/[\w ]{1,40}: )?GPU Direct RDMA Disabled for GPU",
    Effect.WARNS,
    "A GPU is too far from its HCA.",
    (),
    "List each GPU's own HCA in NCCL_IB_HCA. In a virtual machine, give NCCL the real layout in NCCL_TOPO_FILE.",
    _PATHS,
)
HCA_NOT_CAPABLE = KnownError(
    r"NET/(?!Socket)[\w ]{1,40}: GPU Direct RDMA Disabled for HCA",
    Effect.WARNS,
    "The HCA cannot reach GPU memory.",
    (),
    "Load nvidia_peermem, or use the open NVIDIA driver with DMA-BUF.",
    "NCCL: src/graph/topo.cc",
)
ABOUT_THE_PATH = (IB_DISABLED, NO_VERBS_LIBRARY, NO_DEVICE, GDR_LEVEL, GPU_TOO_FAR, HCA_NOT_CAPABLE)

_FAILURES = (
    KnownError(
        r"Attempted to (?:connect|merge) incompatible devices|device is incompatible with the local",
        Effect.STOPS,
        "NCCL tried to join an InfiniBand port to an Ethernet one.",
        ("NCCL_IB_HCA is unset, or includes a storage or management port",),
        "List only the rails in NCCL_IB_HCA. To see each port's link layer: ibstat",
        _TRANSPORT,
    ),
    KnownError(
        r"Detected mixed local Net device counts across ranks",
        Effect.STOPS,
        "The ranks have different numbers of HCAs.",
        ("a port is down on one node", "NCCL_IB_HCA differs between the nodes"),
        "Compare the nodes: railwright drift",
        "NCCL: src/init.cc",
    ),
    KnownError(
        r"socketFinalizeAccept(?: from \S+)?: wrong type (?:3 != 4|4 != 3)",
        Effect.BREAKS,
        "Some ranks chose InfiniBand and others TCP.",
        ("one node has no active port, or its container lacks /dev/infiniband", "NCCL_IB_DISABLE is set on some only"),
        "Find the node that logs 'Using network Socket' with NCCL_DEBUG=INFO, and check it from inside a job: ibstat",
        "NCCL: src/misc/socket.cc, src/include/socket.h (ncclSocketType)",
    ),
    KnownError(
        r"no socket interface found|No IP interface found|WARN .{0,30}Socket creation failed : Address family",
        Effect.STOPS,
        "NCCL found no network interface over which its ranks can find each other.",
        (
            "NCCL_SOCKET_IFNAME names an interface that this node lacks, or that has no address",
            "the container has no network that NCCL can use",
        ),
        "Set NCCL_SOCKET_IFNAME to an interface that every node has: ip -brief address",
        "NCCL: src/bootstrap.cc; github.com/NVIDIA/nccl-tests/issues/14",
    ),
    KnownError(
        r"[Cc]onnect(?: ?:? (?:Connect )?to \S+)? (?:failed|returned|to \S+ failed)"
        r".{0,80}(?:No route to host|unreachable|timed out|Software caused connection abort)"
        r"|Call to connect timeout",
        Effect.STOPS,
        "A rank could not reach another over TCP, which NCCL needs in order to start.",
        ("NCCL chose an interface that does not join the nodes, such as lo or a container's bridge", "a firewall"),
        "Set NCCL_SOCKET_IFNAME to an interface that joins all nodes: ip -brief address",
        "NCCL: src/os/linux.cc, src/misc/socket.cc",
        r"onnect to ([^\s<]+)",
    ),
    KnownError(
        r"(?:creating|attaching to) shared memory segment|failed to extend /dev/shm|posix_fallocate failed",
        Effect.STOPS,
        "NCCL could not get shared memory.",
        ("/dev/shm is too small, as it is in a container by default", "systemd's RemoveIPC deleted the segment"),
        "Give the container more, as with --shm-size=1g. Check it from inside a job: df -h /dev/shm",
        "NCCL: src/misc/shmutils.cc and its troubleshooting guide",
    ),
    KnownError(
        r"Duplicate GPU detected|Multiple Ranks are using the same GPU",
        Effect.STOPS,
        "Two ranks were given the same GPU.",
        ("the node has more ranks than GPUs", "the program does not choose a GPU by its local rank"),
        "Start one rank for each GPU. Count them from inside a job: nvidia-smi -L",
        "NCCL: src/init.cc",
    ),
    KnownError(
        r"Mismatched NCCL version detected",
        Effect.STOPS,
        "The ranks run different releases of NCCL.",
        ("the nodes have different images or library paths",),
        "Compare the nodes by running with NCCL_DEBUG=VERSION.",
        "NCCL: src/init.cc",
    ),
    KnownError(
        r"Failed to bind NVLink SHARP|nvls\.cc:\d+ NCCL WARN Cuda failure.{0,10}'invalid argument'",
        Effect.STOPS,
        "NCCL could not use the NVSwitches' multicast memory. That is inside the node, and not InfiniBand.",
        ("the fabric manager was restarted without a reset of the GPUs", "it or an NVSwitch is in a bad state"),
        "NCCL_NVLS_ENABLE=0 avoids it. Check that node: systemctl status nvidia-fabricmanager",
        "NCCL: src/transport/nvls.cc; github.com/NVIDIA/nccl/issues/1488",
    ),
    KnownError(
        r"(?:Cuda|CUDA) failure.{0,60}'system not yet initialized'",
        Effect.STOPS,
        "The node's GPUs are not ready for CUDA. That is inside the node, and not InfiniBand.",
        ("the fabric manager, which NVSwitches need, is not running",),
        "Check that node: systemctl status nvidia-fabricmanager",
        "github.com/NVIDIA/nccl-tests/issues/264",
    ),
    KnownError(
        r"Cuda failure.{0,10}'out of memory'",
        Effect.STOPS,
        "A GPU ran out of memory. That is not a fault of the fabric.",
        ("the messages or the model are too large", "another process holds the GPU"),
        "Look for other processes on that node: nvidia-smi",
        "NCCL: src/include/checks.h",
    ),
    KnownError(
        r"Cuda failure.{0,10}'(?:invalid device function|no kernel image is available)",
        Effect.STOPS,
        "NCCL has no code for this GPU. That is not a fault of the fabric.",
        ("this build of NCCL leaves out the GPU's architecture",),
        "Use a build for this GPU, or build NCCL with its architecture in NVCC_GENCODE.",
        "NCCL: src/include/checks.h; github.com/NVIDIA/nccl/issues/444",
    ),
    KnownError(
        r"Connection closed by remote peer|Connection reset by peer.{0,3}$|remote process exited|\bnccl\w+Error:"
        r"|[Cc]onnect to \S+ (?:failed|returned).{0,20}Connection refused|communicator encountered a fatal error"
        r"|Failed to execute operation \w+ from rank|Socket recv failed while polling|Error encountered progressing",
        Effect.ECHOES,
        "A rank gave up after an error elsewhere.",
        ("another rank failed first, or was killed",),
        _ALL_RANKS,
        "NCCL: src/misc/socket.cc, src/proxy.cc, src/init.cc",
        r"remote peer ([^\s<]+)",
    ),
    KnownError(
        r"Watchdog caught collective operation timeout",
        Effect.ECHOES,
        "A collective did not end in time.",
        ("a rank died or hung before it", "the ranks called different collectives", "a link stopped carrying data"),
        _ALL_RANKS,
        "PyTorch: torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp",
    ),
)

NCCL = Program(
    "NCCL",
    (
        *("NCCL", "nccl", "NET/", " WARN ", "onnect", "Watchdog", "# error", "shared mem", "GPU ", "Cuda f"),
        *("libibverbs", "wrong type", "CUDA f"),
    ),
    (*ABOUT_THE_PATH, *_FAILURES),
    # Releases before 2.3 leave out their name.
    (unlisted(r"NCCL WARN \S|\[\d+\] \S+:\d+ WARN \S", Effect.UNCLEAR, "NCCL", "NCCL: src/debug.cc"),),
)

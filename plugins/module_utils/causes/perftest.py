"""perftest's error lines. It puts no prefix on them."""

from __future__ import annotations

from .known import Effect, KnownError, Program

_RESOURCES = "perftest: src/perftest_resources.c"
_COMMUNICATION = "perftest: src/perftest_communication.c"

_FAILURES = (
    KnownError(
        r"Couldn't allocate MR|[Ff]ailed to create (?:MR|mr)\b|Couldn't create MR",
        Effect.STOPS,
        "Memory could not be registered with the HCA.",
        (
            "with --use_cuda, GPU memory needs nvidia_peermem, or else --use_cuda_dmabuf and the open NVIDIA driver",
            "the limit on locked memory (ulimit -l) is too low",
        ),
        "For GPU memory, add --use_cuda_dmabuf or load the module: sudo modprobe nvidia_peermem",
        _RESOURCES,
    ),
    KnownError(
        r"DMA-BUF is not supported on this GPU|OFED stack does not support DMA-BUF|DMABUF requested but not supported",
        Effect.BREAKS,
        "DMA-BUF is not available for GPU memory.",
        ("the GPU, its driver, the kernel or this build of perftest lacks it; it needs the open NVIDIA driver",),
        "Leave out --use_cuda_dmabuf, and load the module: sudo modprobe nvidia_peermem",
        f"{_RESOURCES}, src/cuda_memory.c",
    ),
    KnownError(
        r"Port number \d+ state is (?!Active)\w",
        Effect.BREAKS,
        "The port is not active.",
        ("-d names a port that has no link", "no subnet manager has set the port up"),
        "Name an active port with -d: ibstat | railwright inspect",
        "perftest: src/perftest_parameters.c",
    ),
    KnownError(
        r"IB device \S+ not found|No IB devices found|Did not detect devices|Unable to find the Infiniband",
        Effect.STOPS,
        "perftest found no such HCA, or could not open it.",
        ("-d names no device of this node", "the container lacks /dev/infiniband", "the driver is not loaded"),
        "List the HCAs that open: ibv_devinfo",
        _RESOURCES,
    ),
    KnownError(
        r"Couldn't get context for the device",
        Effect.ECHOES,
        "perftest could not use the HCA.",
        ("its port is not active", "the container lacks /dev/infiniband", "libibverbs does not match the driver"),
        "List the HCAs that open: ibv_devinfo",
        _RESOURCES,
    ),
    KnownError(
        r"Couldn't get device attributes",
        Effect.STOPS,
        "The HCA opened, but did not give its attributes.",
        ("libibverbs and perftest come from NVIDIA's OFED, and the kernel's driver does not",),
        "Install both from one source. To see whose driver is loaded: modinfo -n mlx5_ib",
        f"{_RESOURCES}; github.com/ofiwg/libfabric/issues/5149",
    ),
    KnownError(
        r"Failed to modify QP \d+ to RTR|Found Incompatibility issue with GID types",
        Effect.STOPS,
        "A connection could not be set up with the peer's address.",
        (
            "on RoCE, -x names a wrong GID index, or the two ports are in subnets that do not reach each other",
            "one end is InfiniBand and the other Ethernet",
            "the port needs a global route header, as a virtual function may: give -x 0",
        ),
        "Compare the ports at both ends: show_gids",
        _RESOURCES,
    ),
    KnownError(
        r"Couldn't connect to \S+:\d|Couldn't listen to port",
        Effect.STOPS,
        "The two ends could not reach each other over TCP, which they need in order to start.",
        ("the server was not started first", "another test holds the TCP port", "a firewall, or a wrong address"),
        "Start the server first, and give both ends the same -p.",
        _COMMUNICATION,
    ),
    KnownError(
        r"Unable to create QP|Failed to create QP|Couldn't create CQ",
        Effect.STOPS,
        "A queue could not be created.",
        ("the limit on locked memory is too low", "the depth or inline size is more than the HCA offers"),
        "Leave out -t and -I, and check the limit: ulimit -l",
        _RESOURCES,
    ),
    KnownError(
        r"Completion with error at|Failed to complete run_iter|Failed to exchange \w+|Couldn't read remote address"
        r"|Unable to (?:init the socket|open file descriptor|(?:read|write) (?:from|to) socket|Connect the HCA)"
        r"|Did not get Message for|Couldn't create IB resources",
        Effect.ECHOES,
        "perftest gave up after an error at this end or the other.",
        ("the other end failed first", "the two ends have different options or releases"),
        "Give the output of both ends, and compare their command lines.",
        _COMMUNICATION,
    ),
)

PERFTEST = Program(
    "perftest",
    ("Couldn't", "ailed to", "Unable to", "DMA", "Port number", "IB device", "Did not", "GID types", "with error at"),
    _FAILURES,
)

"""The error lines of infiniband-diags: ibstat, ibnetdiscover, perfquery and the rest."""

from __future__ import annotations

from .known import Effect, KnownError, Program, unlisted

_OTHER_PORT = "Run it as root, and name an active InfiniBand port with -C."

_FAILURES = (
    KnownError(
        r"is ib_umad module loaded\?",
        Effect.STOPS,
        "The ib_umad module is not loaded, so no subnet manager or diagnostic tool can use a port.",
        ("nothing loads it at boot", "the container does not see the host's /sys/class/infiniband_mad"),
        "Load it on the host: sudo modprobe ib_umad",
        "rdma-core: libibumad/umad.c",
    ),
    KnownError(
        r"[Cc]an't open UMAD port",
        Effect.STOPS,
        "A diagnostic tool could not open an InfiniBand port.",
        ("it was not run as root", "ib_umad is not loaded", "the port is down, or is Ethernet"),
        f"{_OTHER_PORT} To load the module: sudo modprobe ib_umad",
        "rdma-core: libibmad/rpc.c",
    ),
    KnownError(
        r"client_register for mgmt \d+ failed",
        Effect.STOPS,
        "A diagnostic tool opened a port that does not carry InfiniBand's management traffic.",
        ("the port is Ethernet (RoCE)", "it is a virtual function"),
        f"{_OTHER_PORT} To see each port's link layer: ibstat",
        "rdma-core: libibmad/rpc.c; github.com/treydock/infiniband_exporter/issues/26",
    ),
    KnownError(
        r"stat of IB device '[^']*' failed",
        Effect.UNCLEAR,
        "ibstat could not read an HCA, and listed none after it.",
        ("the port has no cable, which older releases fail on", "the HCA's driver is starting, or has failed"),
        "List the ports with `ibstatus`. Then read the kernel's log: sudo dmesg | railwright inspect",
        "rdma-core: infiniband-diags/ibstat.c; github.com/linux-rdma/rdma-core/pull/239",
        r"IB device '([^']+)'",
    ),
    KnownError(
        r"umad \(DR path (?!.*Attr 0xff90).{0,300}bad status 110",
        Effect.STOPS,
        "The node at the end of a directed path did not answer, so the tool's view of the fabric lacks it.",
        ("that node is hung or rebooting, though its link is up", "a link on the path is flapping", "it has an M_Key"),
        "Ask the switch before it, which is the path less its last port, for its links: iblinkinfo -D PATH",
        "rdma-core: libibnetdisc/query_smp.c",
        r"dlid \d+; ([\d,]+)",
    ),
    KnownError(
        r"iberror: failed: (?:discover failed|Failed to open )",
        Effect.ECHOES,
        "A diagnostic tool gave up.",
        ("it could not open its port",),
        _OTHER_PORT,
        "rdma-core: infiniband-diags/ibnetdiscover.c, perfquery.c",
    ),
)
# Other makers' devices refuse Mellanox's attribute 0xff90, which does no harm. -d prints its trace as ibwarn too.
_OTHERS = r"\b(?:iberror|ibpanic): \S|(?:\bibwarn: |mad \(DR )(?!.*Attr 0xff90).*(?:fail|can't|timed out|bad status)"

DIAGNOSTICS = Program(
    "infiniband-diags",
    ("ibwarn", "iberror", "ibpanic", "UMAD", "ib_umad", "mad (DR "),
    _FAILURES,
    (unlisted(_OTHERS, Effect.UNCLEAR, "A diagnostic tool", "rdma-core: libibmad, infiniband-diags"),),
)

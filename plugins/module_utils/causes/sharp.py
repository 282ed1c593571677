"""The error lines of sharp_am, of SHARP's client library and of NCCL's SHARP plugin."""

from __future__ import annotations

from ..core.findings import APPLY_FABRIC
from ..opensm.engines import SHARP_ENGINE_NAMES
from .known import Effect, KnownError, Program, unlisted

# sharp_am and the library are closed source.
_SEEN = "logs in github.com/NVIDIA/nccl/issues and github.com/Mellanox/nccl-rdma-sharp-plugins/issues"
_CHECK_MANAGER = "sharp_am must run on the master subnet manager, and IPoIB must be up. Check both: railwright drift"

NOT_ON_MASTER = KnownError(
    r"must bind to port with master SM",
    Effect.BREAKS,
    "sharp_am was not on the master subnet manager's host, as after a failover.",
    (),
    f"To move sharp_am to the master, set sharp_state to enabled, then run: {APPLY_FABRIC}",
    _SEEN,
)
WRONG_ENGINE = KnownError(
    r"failed to set topology type according to routing engine",
    Effect.BREAKS,
    "sharp_am cannot work with the engine that ran. minhop is often a silent fallback.",
    (),
    f"Set opensm_routing_algorithm to {SHARP_ENGINE_NAMES}, and check OpenSM's log for a fallback.",
    _SEEN,
)
NO_MANAGER = KnownError(
    r"No Aggregation Manager|no AM service record|[Ff]ailed to connect to AM\b",
    Effect.BREAKS,
    "No aggregation manager answered: no sharp_am is registered on this fabric, or it cannot be reached.",
    ("sharp_am does not run on the master subnet manager", "IPoIB is down"),
    "Read /var/log/sharp_am.log on the master. If sharp_am was never started there, set sharp_state to enabled, "
    f"then run: {APPLY_FABRIC}",
    _SEEN,
)
PORT_OF_SM = KnownError(
    r"port is used by SM",
    Effect.BREAKS,
    "The client ran on the subnet manager's own port.",
    (),
    "Keep subnet manager hosts out of jobs, or leave that port out of NCCL_IB_HCA.",
    _SEEN,
)
TREE_LOCKED = KnownError(
    r"Failed to lock SAT tree|Streaming Tree lock failed",
    Effect.BREAKS,
    "The streaming tree could not be locked, so the job carries on without SHARP.",
    ("another job, communicator or rail holds the tree",),
    "Give each rail leaf switches of its own, or run one SHARP job at a time.",
    f"nccl-rdma-sharp-plugins: src/sharp_plugin.c; {_SEEN}",
)
NO_TREE = KnownError(
    r"(?:failed with status|Job init error): No resource",
    Effect.BREAKS,
    "No tree was available. A job then carries on without SHARP.",
    ("other jobs hold the trees, and a Quantum switch streams for one job at a time", "an HCA is outside the trees"),
    "Try again when other SHARP jobs have ended. Read sharp_am's log, and list only rails in NCCL_IB_HCA.",
    _SEEN,
)
NO_JOB = KnownError(
    r"SHARP coll init error|Cannot create SHARP job|SH[Aa]RP Job init error|SHARP group create|SHARP \w+ failed",
    Effect.FOLLOWS,
    "No SHARP job could be created: the fabric may not offer SHARP.",
    (),
    _CHECK_MANAGER,
    "nccl-rdma-sharp-plugins: src/sharp_plugin.c",
)
TOO_FEW_NODES = KnownError(
    r"less than CollNet node threshold",
    Effect.FOLLOWS,
    "The job has too few nodes.",
    (),
    "Use more nodes, or lower NCCL_COLLNET_NODE_THRESHOLD.",
    "NCCL: src/init.cc",
)
FELL_BACK = KnownError(
    r"Cannot initialize CollNet|CollNet is not supported or fails to initialize",
    Effect.FOLLOWS,
    "NCCL could not set it up, and used point-to-point transfers.",
    (),
    f"Read the SHARP errors above that line. {_CHECK_MANAGER}",
    "NCCL: src/transport.cc",
)
TYPES_LACKING = KnownError(
    r"Datatypes not supported",
    Effect.WARNS,
    "SHARP cannot reduce some data types, so NCCL does that itself.",
    (),
    "Nothing needs fixing, unless the job uses those types.",
    "nccl-rdma-sharp-plugins: src/sharp_plugin.c",
)

# The most specific first.
FAILURES = (NOT_ON_MASTER, WRONG_ENGINE, NO_MANAGER, PORT_OF_SM, TREE_LOCKED, NO_TREE, NO_JOB, TOO_FEW_NODES, FELL_BACK)
# Jobs hold the trees. That says nothing about whether SHARP is set up well.
BUSY = (TREE_LOCKED, NO_TREE)

SHARP = Program(
    "SHARP",
    ("SHARP", "SHArP", "CollNet", "] ERROR", "No resource", " AM", "Aggregation", " SM", "SAT tree", "routing engine"),
    (*FAILURES, TYPES_LACKING),
    (unlisted(r"\[\S+:\d+:\d+ [^\]]{1,60}\](?:\[[^\]]{1,30}\])? ERROR ", Effect.UNCLEAR, "SHARP", _SEEN),),
)

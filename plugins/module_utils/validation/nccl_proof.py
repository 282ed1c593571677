"""What a run's log proves about its transport, GPUDirect RDMA and SHARP. None means that it does not say."""

from __future__ import annotations

import re
from typing import Literal, Optional

from .nccl_log import Sign
from .nccl_run import Run
from .output import Quote

Transport = Literal["ib", "socket"]
SharpState = Literal["absent", "failed", "set up", "passed over", "used"]

# The most specific first.
SHARP_FAILURES = (
    Sign.SHARP_NO_MANAGER,
    Sign.SHARP_PORT_OF_SM,
    Sign.SHARP_TREE_LOCKED,
    Sign.SHARP_NO_TREE,
    Sign.SHARP_NO_JOB,
    Sign.SHARP_TOO_FEW_NODES,
    Sign.SHARP_FELL_BACK,
)
_TUNING = (Sign.CHOSE_COLLNET, Sign.CHOSE_NVLS, Sign.CHOSE_OTHER)


def transport(run: Run) -> Optional[Transport]:
    log = run.log
    if Sign.SOCKET_CHOSEN in log:
        return "socket"
    if log.quote(Sign.IB_CONNECTION, Sign.IB_CHOSEN):
        return "ib"
    if Sign.OTHER_NETWORK in log:
        return None
    has_ports = log.quote(Sign.IB_DEVICE, Sign.ROCE_DEVICE)
    # NCCL may list sockets too, but it uses the network that it names.
    if Sign.RDMA_PLUGIN in log:
        return "ib" if has_ports else None
    # Old releases name no network, and list sockets for their bootstrap too.
    if Sign.SOCKET_DEVICE in log and log.quote(Sign.NO_VERBS_LIBRARY, Sign.NO_DEVICE, Sign.IB_DISABLED):
        return "socket"
    if has_ports:
        return "ib"
    return "socket" if Sign.SOCKET_DEVICE in log else None


def crossed_network(run: Run) -> Optional[bool]:
    log = run.log
    if log.quote(Sign.DIRECT, Sign.STAGED, Sign.STAGED_SEND, Sign.SEVERAL_NODES):
        return True
    # NCCL counts hosts that share an NVLink domain as one node.
    if Sign.ONE_NODE in log:
        return False
    nodes = run.nodes or run.nodes_asked
    return None if nodes is None else nodes > 1


def gpudirect(run: Run) -> Optional[bool]:
    log = run.log
    if transport(run) == "socket" or Sign.STAGED in log:
        return False
    if Sign.DIRECT in log:
        return True
    if Sign.STAGED_SEND in log or Sign.RINGS_STAGED in log:
        return False
    if Sign.HCA_NOT_CAPABLE in log and Sign.RINGS_DIRECT not in log and crossed_network(run) is not False:
        return False
    # A run on one node also prints "GDR 1".
    return True if Sign.RINGS_DIRECT in log and crossed_network(run) else None


def sharp_state(run: Run) -> Optional[SharpState]:
    log = run.log
    if log.quote(*SHARP_FAILURES):
        return "failed"
    if transport(run) == "socket":
        return "absent"
    if sharp_proof(run):
        return "used"
    if Sign.SHARP_JOB in log:
        passed_over = run.complete and Sign.CHOSE_OTHER in log and not log.quote(Sign.CHOSE_COLLNET, Sign.CHOSE_NVLS)
        return "passed over" if passed_over else "set up"
    if log.quote(Sign.SHARP_ATTEMPTED, Sign.CHOSE_COLLNET):
        return None
    # Set-up comes before these lines, so a log that has got this far would show it.
    return "absent" if log.quote(Sign.INIT_COMPLETE, Sign.IB_CONNECTION, Sign.DIRECT) else None


def sharp(run: Run) -> Optional[bool]:
    return carried_data(sharp_state(run))


def carried_data(state: Optional[SharpState]) -> Optional[bool]:
    return None if state in (None, "set up") else state == "used"


def sharp_proof(run: Run) -> Optional[Quote]:
    """The line that shows SHARP carrying data. Set-up alone does not: the tuner may still choose a ring."""
    log = run.log
    if not run.complete or Sign.SHARP_JOB not in log or log.quote(*SHARP_FAILURES) or crossed_network(run) is False:
        return None
    # Within one node, NVLS is the NVSwitch's own reduction and no InfiniBand switch takes part.
    nvls_counts = bool(crossed_network(run)) and Sign.ONE_NODE not in log
    if log.quote(*_TUNING):
        return log.quote(Sign.CHOSE_COLLNET) or (log.quote(Sign.CHOSE_NVLS) if nvls_counts else None)
    forced, lacking = log.quote(Sign.FORCED_ALGORITHM), log.quote(Sign.SHARP_TYPES_LACKING)
    # Before 2.24 NCCL falls back to a ring, forced or not, for what SHARP cannot do.
    if forced is None or not run.is_all_reduce or (lacking and run.types & set(re.split(r"\W+", lacking.text))):
        return None
    algorithms = _forced_for_all_reduce(forced.text)
    allowed = {"collnet", "collnetchain", "collnetdirect"} | ({"nvls"} if nvls_counts else set())
    return forced if algorithms and algorithms <= allowed else None


def _forced_for_all_reduce(message: str) -> set[str]:
    """From "ring;allreduce:collnetchain,collnetdirect". An exclusion keeps its ^, and so proves nothing."""
    value = message.partition(" to ")[2].strip().rstrip(".").lower()
    chosen = ""
    for clause in value.split(";"):
        scope, _, algorithms = clause.rpartition(":")
        if scope in ("", "allreduce"):
            chosen = algorithms
    return set(filter(None, chosen.split(",")))

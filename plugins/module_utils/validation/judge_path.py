"""The verdicts on the path that a run's data took, each with the line that shows it and the likely cause."""

from __future__ import annotations

from typing import Optional

from ..core.findings import Finding
from ..core.values import natural_order
from . import checks
from . import nccl_proof as proof
from .nccl_log import Evidence, Sign
from .nccl_run import Run

# NCCL's sockets stay under this bus bandwidth, in GB/s, even when spread over several fast interfaces.
BEYOND_TCP = 20.0

# Each is a cause and its fix, the likeliest first.
_WHY_TCP = {
    Sign.IB_DISABLED: ("NCCL_IB_DISABLE is set.", "Remove it from the job's environment and from nccl.conf."),
    Sign.NO_VERBS_LIBRARY: (
        "libibverbs could not be loaded.",
        "Install libibverbs and its mlx5 provider where the job runs; in a container, that is the image.",
    ),
    Sign.NO_DEVICE: (
        "NCCL found no usable HCA.",
        "Give the container /dev/infiniband, and check that the ports are active and that NCCL_IB_HCA names them.",
    ),
}
USUAL_TCP_CAUSE = "Check that the job's container has /dev/infiniband and libibverbs."
TCP_UNEXPLAINED_FIX = f"{USUAL_TCP_CAUSE} For more detail, run with NCCL_DEBUG_SUBSYS=INIT,ENV,NET."
_WHY_STAGED = {
    Sign.GDR_LEVEL: ("NCCL_NET_GDR_LEVEL turns it off.", "Remove that setting."),
    Sign.GPU_TOO_FAR: (
        "A GPU is too far from its HCA.",
        "List each GPU's own HCA in NCCL_IB_HCA. In a virtual machine, give NCCL the real layout in NCCL_TOPO_FILE.",
    ),
    Sign.HCA_NOT_CAPABLE: (
        "The HCA cannot reach GPU memory.",
        "Load nvidia_peermem, or use the open NVIDIA driver with DMA-BUF.",
    ),
}
_CHECK_MANAGER = "sharp_am must run on the master subnet manager, and IPoIB must be up. Check both: railwright drift"
_WHY_NO_SHARP = {
    Sign.SHARP_NO_MANAGER: ("No aggregation manager answered.", _CHECK_MANAGER),
    Sign.SHARP_PORT_OF_SM: ("A rank used a subnet manager's port.", "Leave that port out of NCCL_IB_HCA."),
    Sign.SHARP_TREE_LOCKED: (
        "Its streaming tree could not be locked.",
        "Another job or rail holds the tree. Give each rail leaf switches of its own, or run one SHARP job at a time.",
    ),
    Sign.SHARP_NO_TREE: (
        "No tree was available.",
        "Other jobs hold the trees, or an HCA is outside them. Read sharp_am's log. List only rails in NCCL_IB_HCA.",
    ),
    Sign.SHARP_NO_JOB: ("No SHARP job could be created: the fabric may not offer SHARP.", _CHECK_MANAGER),
    Sign.SHARP_TOO_FEW_NODES: ("The job has too few nodes.", "Use more nodes, or lower NCCL_COLLNET_NODE_THRESHOLD."),
    Sign.SHARP_FELL_BACK: ("NCCL could not set it up.", _CHECK_MANAGER),
}


def judge_transport(run: Run) -> list[Finding]:
    log, transport, crossed = run.log, proof.transport(run), proof.crossed_network(run)
    if transport == "socket":
        cause, fix = _explain(log, _WHY_TCP, ("The log does not show why.", TCP_UNEXPLAINED_FIX))
        shown = _show(log, Sign.SOCKET_CHOSEN, Sign.SOCKET_DEVICE, then=_WHY_TCP)
        return [checks.TRANSPORT("fault", f"NCCL fell back to TCP. {cause}", actual=shown, fix=fix)]
    if run.never_formed or not (log.first or run.complete):
        return []
    if crossed is False:
        return [checks.TRANSPORT("unknown", "The run stayed within one node, so it proves nothing about the fabric.")]
    if transport == "ib":
        return [_judge_verbs(log, crossed)]
    if Sign.OTHER_NETWORK in log:
        message = "NCCL used another network plugin, which Railwright does not judge."
        fix = "On InfiniBand, remove that plugin from the library path, or set NCCL_NET_PLUGIN."
        return [checks.TRANSPORT("unknown", message, actual=_show(log, Sign.OTHER_NETWORK), fix=fix)]
    if Sign.RDMA_PLUGIN in log:
        message = "NCCL used one of NVIDIA's RDMA plugins, but no line lists the ports that it took."
        return [checks.TRANSPORT("unknown", message, actual=_show(log, Sign.RDMA_PLUGIN))]
    return [_judge_by_speed(run)]


def _judge_verbs(log: Evidence, crossed: Optional[bool]) -> Finding:
    shown = _show(log, Sign.IB_CONNECTION, Sign.IB_CHOSEN, Sign.RDMA_PLUGIN, Sign.IB_DEVICE, Sign.ROCE_DEVICE)
    if not crossed:
        return checks.TRANSPORT("unknown", "NCCL chose InfiniBand, but no line shows a second node.", actual=shown)
    if Sign.ROCE_DEVICE in log:
        message = f"NCCL used RDMA, but {'some' if Sign.IB_DEVICE in log else 'all'} of its ports are Ethernet (RoCE)."
        fix = "On an InfiniBand cluster, list only the rails in NCCL_IB_HCA."
        return checks.TRANSPORT("advice", message, actual=_show(log, Sign.ROCE_DEVICE), fix=fix)
    return checks.TRANSPORT("ok", "NCCL used InfiniBand.", actual=shown)


def _judge_by_speed(run: Run) -> Finding:
    not_shown = "The log does not show the transport, GPUDirect or SHARP"
    if not run.complete:
        return checks.TRANSPORT("unknown", "The log does not show the transport.")
    if (run.busbw.peak or 0) > BEYOND_TCP:
        return checks.TRANSPORT("advice", f"{not_shown}. The bandwidth is more than TCP would give.")
    return checks.TRANSPORT("unknown", f"{not_shown}, and the bandwidth is low enough to be a TCP fallback.")


def judge_gpudirect(run: Run) -> list[Finding]:
    log, direct = run.log, proof.gpudirect(run)
    if proof.transport(run) == "socket" or not proof.crossed_network(run):
        return []
    if direct is None:
        message = "No line shows whether GPUDirect RDMA was used."
        return [checks.GPUDIRECT("unknown", message, fix=checks.TRANSPORT.fix)] if proof.transport(run) else []
    if not direct:
        cause, fix = _explain(log, _WHY_STAGED, ("", checks.GPUDIRECT.fix))
        extent = "Some of the data" if Sign.DIRECT in log else "The data"
        message = f"{extent} went through host memory, without GPUDirect RDMA. {cause}".strip()
        shown = _show(log, Sign.STAGED, Sign.STAGED_SEND, Sign.RINGS_STAGED, then=_WHY_STAGED)
        return [checks.GPUDIRECT("fault", message, actual=shown, fix=fix)]
    if Sign.STAGED_SEND in log:
        message = "GPUDirect RDMA was used to receive, but not for every send."
        fix = "NCCL chooses that on older GPUs without NVLink. Try NCCL_NET_GDR_READ=1, and keep what is faster."
        return [checks.GPUDIRECT("advice", message, actual=_show(log, Sign.STAGED_SEND), fix=fix)]
    return [checks.GPUDIRECT("ok", "GPUDirect RDMA was used.", actual=_show(log, Sign.DIRECT, Sign.RINGS_DIRECT))]


def judge_sharp(run: Run, wanted: bool) -> list[Finding]:
    log, state = run.log, proof.sharp_state(run)
    if state == "failed":
        cause, fix = _explain(log, _WHY_NO_SHARP, ("", ""))
        shown = _show(log, *proof.SHARP_FAILURES)
        return [checks.SHARP("fault", f"SHARP failed, and did not carry the data. {cause}", actual=shown, fix=fix)]
    if state == "used":
        return [checks.SHARP("ok", "SHARP carried the data.", actual=str(proof.sharp_proof(run)))]
    if state == "passed over":
        message = "SHARP was set up, but NCCL chose other algorithms, so it carried no data."
        fix = "To measure SHARP, force it for one test: set NCCL_ALGO or validate_sharp_algorithm to CollnetChain."
        return [checks.SHARP("unknown" if wanted else "advice", message, actual=_show(log, Sign.CHOSE_OTHER), fix=fix)]
    if state == "set up":
        message = "SHARP was set up, but nothing shows that it carried the data."
        return [checks.SHARP("unknown", message, actual=_show(log, Sign.SHARP_JOB))]
    if state == "absent":
        return _judge_absence(run, wanted or Sign.SHARP_ASKED in log)
    attempted = _show(log, Sign.SHARP_ATTEMPTED, Sign.CHOSE_COLLNET, Sign.SHARP_ASKED)
    if attempted or wanted:
        return [checks.SHARP("unknown", "Nothing shows that SHARP was set up.", actual=attempted)]
    return []


def _judge_absence(run: Run, wanted: bool) -> list[Finding]:
    if proof.transport(run) == "socket" or not proof.crossed_network(run):
        return []
    if not wanted:
        return [checks.SHARP("advice", "SHARP was absent: this run did not ask for it.")]
    missing = _show(run.log, Sign.NO_PLUGIN)
    cause = "NCCL found no network plugin." if missing else "NCCL never tried it."
    fix = "Put the SHARP plugin (libnccl-net.so) and its libraries on the job's library path. Unset NCCL_SHARP_DISABLE."
    return [checks.SHARP("fault", f"SHARP was wanted, but absent. {cause}", actual=missing, fix=fix)]


def _explain(log: Evidence, reasons: dict[Sign, tuple[str, str]], otherwise: tuple[str, str]) -> tuple[str, str]:
    return next((reason for sign, reason in reasons.items() if sign in log), otherwise)


def _show(log: Evidence, *signs: Sign, then: Optional[dict[Sign, tuple[str, str]]] = None) -> Optional[str]:
    """The line that shows it, the hosts that logged such lines, and the line that gives the cause."""
    hosts = sorted(log.hosts.get(signs[0], ()), key=natural_order)
    more = f" and {len(hosts) - 4} more" if len(hosts) > 4 else ""
    parts = [log.quote(*signs), hosts and f"on {', '.join(hosts[:4])}{more}", log.quote(*(then or ()))]
    return "; ".join(str(part) for part in parts if part) or None

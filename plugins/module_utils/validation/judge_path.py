"""The verdicts on the path that a run's data took, each with the line that shows it and the likely cause."""

from __future__ import annotations

from typing import Optional

from ..causes import nccl, sharp
from ..causes.known import KnownError
from ..core.findings import Finding, Status
from ..core.values import natural_order
from . import checks
from . import nccl_proof as proof
from .nccl_log import Evidence, Sign
from .nccl_run import Run

# NCCL's sockets stay under this bus bandwidth, in GB/s, even when spread over several fast interfaces.
BEYOND_TCP = 20.0

# The likeliest first.
_WHY_TCP = {
    Sign.IB_DISABLED: nccl.IB_DISABLED,
    Sign.NO_VERBS_LIBRARY: nccl.NO_VERBS_LIBRARY,
    Sign.NO_DEVICE: nccl.NO_DEVICE,
}
_WHY_STAGED = {
    Sign.GDR_LEVEL: nccl.GDR_LEVEL,
    Sign.HCA_NOT_CAPABLE: nccl.HCA_NOT_CAPABLE,
    Sign.GPU_TOO_FAR: nccl.GPU_TOO_FAR,
}
_WHY_NO_SHARP = {
    Sign.SHARP_NO_MANAGER: sharp.NO_MANAGER,
    Sign.SHARP_PORT_OF_SM: sharp.PORT_OF_SM,
    Sign.SHARP_TREE_LOCKED: sharp.TREE_LOCKED,
    Sign.SHARP_NO_TREE: sharp.NO_TREE,
    Sign.SHARP_NO_JOB: sharp.NO_JOB,
    Sign.SHARP_TOO_FEW_NODES: sharp.TOO_FEW_NODES,
    Sign.SHARP_FELL_BACK: sharp.FELL_BACK,
}
# The error lines that these judges report or weigh.
EXPLAINED = frozenset({*nccl.ABOUT_THE_PATH, *_WHY_NO_SHARP.values(), sharp.TYPES_LACKING})
USUAL_TCP_CAUSE = "Check that the job's container has /dev/infiniband and libibverbs."
TCP_UNEXPLAINED_FIX = f"{USUAL_TCP_CAUSE} For more detail, run with NCCL_DEBUG_SUBSYS=INIT,ENV,NET."
_NOT_SHOWN = "The log does not show the transport, GPUDirect or SHARP"
MAY_BE_TCP = f"{_NOT_SHOWN}, and the bandwidth is low enough to be a TCP fallback."
NOT_TCP_BESIDE = f"{_NOT_SHOWN}. Another collective on the same nodes gave more than TCP would."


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
    if log.quote(*_WHY_TCP):
        cause, fix = _explain(log, _WHY_TCP, ("", ""))
        message = f"NCCL cannot use InfiniBand, so it falls back to TCP. {cause}"
        return [checks.TRANSPORT("fault", message, actual=_show(log, *_WHY_TCP), fix=fix)]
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
    if not run.complete:
        return checks.TRANSPORT("unknown", "The log does not show the transport.")
    if (run.busbw.peak or 0) > BEYOND_TCP:
        unsure = "" if proof.crossed_network(run) else " Nothing shows that the run had more than one node."
        return checks.TRANSPORT("advice", f"{_NOT_SHOWN}. The bandwidth is more than TCP would give.{unsure}")
    return checks.TRANSPORT("unknown", MAY_BE_TCP)


def judge_gpudirect(run: Run) -> list[Finding]:
    log, direct = run.log, proof.gpudirect(run)
    crossed = proof.crossed_network(run)
    if proof.transport(run) == "socket" or crossed is False:
        return []
    if direct is None:
        cause, fix = _explain(log, _WHY_STAGED, ("", checks.TRANSPORT.fix))
        message = f"No line shows whether GPUDirect RDMA was used. {cause}".strip()
        unknown = checks.GPUDIRECT("unknown", message, actual=_show(log, *_WHY_STAGED), fix=fix)
        return [unknown] if cause or (crossed and proof.transport(run)) else []
    if not direct:
        return [_judge_staging(log)]
    if Sign.STAGED_SEND in log:
        message = "GPUDirect RDMA was used to receive, but not for every send."
        fix = "NCCL chooses that on older GPUs without NVLink. Try NCCL_NET_GDR_READ=1, and keep what is faster."
        return [checks.GPUDIRECT("advice", message, actual=_show(log, Sign.STAGED_SEND), fix=fix)]
    return [checks.GPUDIRECT("ok", "GPUDirect RDMA was used.", actual=_show(log, Sign.DIRECT, Sign.RINGS_DIRECT))]


def _judge_staging(log: Evidence) -> Finding:
    cause, fix = _explain(log, _WHY_STAGED, ("", checks.GPUDIRECT.fix))
    if hcas := sorted(log.without_gpudirect, key=natural_order):
        cause += f" GPUDirect RDMA is off for {', '.join(hcas)}."
    signs = (Sign.STAGED, Sign.STAGED_SEND, Sign.RINGS_STAGED)
    if not log.quote(*signs):
        return checks.GPUDIRECT("fault", cause, actual=_show(log, Sign.HCA_NOT_CAPABLE), fix=fix)
    extent = "Some of the data" if Sign.DIRECT in log else "The data"
    message = f"{extent} went through host memory, without GPUDirect RDMA. {cause}".strip()
    return checks.GPUDIRECT("fault", message, actual=_show(log, *signs, then=_WHY_STAGED), fix=fix)


def judge_hcas(run: Run) -> list[Finding]:
    """Ranks that disagree on the number of rails may hang. An odd Ethernet port in a run that ended did no harm."""
    ports = run.log.ports
    fullest = max(ports, key=lambda host: len(ports[host]), default="")
    infiniband = {sum(port.endswith("/IB") for port in listed) for listed in ports.values()}
    status: Status = "advice" if run.complete and len(infiniband) == 1 and 0 not in infiniband else "fault"
    return [
        checks.HCAS(
            status,
            "A node has fewer HCAs than another of the same job, which can slow the job or hang it.",
            expected=f"{len(ports[fullest])}, like {fullest}",
            actual=f"{len(listed)} on {host}, without {', '.join(sorted(ports[fullest] - listed, key=natural_order))}",
            host=host,
        )
        for host, listed in ports.items()
        if len(listed) < len(ports[fullest])
    ]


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


def _explain(log: Evidence, reasons: dict[Sign, KnownError], otherwise: tuple[str, str]) -> tuple[str, str]:
    return next(((reason.meaning, reason.fix) for sign, reason in reasons.items() if sign in log), otherwise)


def _show(log: Evidence, *signs: Sign, then: Optional[dict[Sign, KnownError]] = None) -> Optional[str]:
    """The line that shows it, the hosts that logged such lines, and the line that gives the cause."""
    hosts = sorted(log.hosts.get(signs[0], ()), key=natural_order)
    more = f" and {len(hosts) - 4} more" if len(hosts) > 4 else ""
    parts = [log.quote(*signs), hosts and f"on {', '.join(hosts[:4])}{more}", log.quote(*(then or ()))]
    return "; ".join(str(part) for part in parts if part) or None

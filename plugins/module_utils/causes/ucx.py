"""UCX's own error lines, as they come from an MPI. What it passes on from the HCA is in verbs.py."""

from __future__ import annotations

from .known import Effect, KnownError, Program, unlisted

_CONTEXT = "UCX: src/ucp/core/ucp_context.c"
_LIST = "List what UCX finds from inside a job: ucx_info -d"

_FAILURES = (
    KnownError(
        r"network devices? .{1,300} not available, please use one or more of",
        Effect.UNCLEAR,
        "UCX cannot use a device that it was told to, so its traffic may have taken TCP.",
        ("UCX_NET_DEVICES names a port that is down or absent", "the container lacks /dev/infiniband or libibverbs"),
        _LIST,
        _CONTEXT,
    ),
    KnownError(
        r"transports? .{1,300} not available, please use one or more of",
        Effect.UNCLEAR,
        "UCX lacks a transport that it was told to use.",
        ("this UCX was built without verbs or CUDA", "the container lacks /dev/infiniband or libibverbs"),
        _LIST,
        _CONTEXT,
    ),
    KnownError(
        r"UCX\s+ERROR\s+no [\w -]{1,60} transport to|no usable transports/devices",
        Effect.STOPS,
        "UCX found no way to reach a peer.",
        ("UCX_TLS or UCX_NET_DEVICES leaves out all that the two nodes share", "a port is down, or in another subnet"),
        _LIST,
        f"{_CONTEXT}, src/ucp/wireup/select.c",
    ),
    KnownError(
        r"UD endpoint .{1,100}unhandled timeout error",
        Effect.FOLLOWS,
        "A peer stopped answering.",
        ("the peer's process or node died", "a link on the way is down", "the two ports cannot reach each other"),
        "Check the peer's log, then the cables on the way to it: ibqueryerrors | railwright inspect",
        "UCX: src/uct/ib/ud/base/ud_ep.c",
    ),
    KnownError(
        r"unused env(?:ironment)? variable|UCX_WARN_UNUSED_ENV_VARS=n",
        Effect.WARNS,
        "UCX ignored a variable.",
        ("it is misspelt", "this release or build of UCX does not have it"),
        "List those that it has: ucx_info -c",
        "UCX: src/ucs/config/parser.c",
    ),
)

UCX = Program(
    "UCX",
    ("UCX ", "UD endpoint"),
    _FAILURES,
    (
        unlisted(r"\bUCX\s+(?:ERROR|FATAL)\b", Effect.STOPS, "UCX", "UCX: src/ucs/debug/log.c"),
        unlisted(r"\bUCX\s+WARN\b", Effect.WARNS, "UCX", "UCX: src/ucs/debug/log.c"),
    ),
)

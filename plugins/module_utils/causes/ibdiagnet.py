"""ibdiagnet's -E- and -W- lines. Its source is not published, so these rest on its manual and on published output."""

from __future__ import annotations

from .known import Effect, KnownError, Program, unlisted

_SEEN = "published output of ibdiagnet"
_MANUAL = "NVIDIA's ibdiagnet manual"
_TOOL = "ibdiagnet, or a tool that writes as it does,"
_CABLE = ("a loose, dirty or failing cable or transceiver",)
_MLXLINK = "Reseat or replace it. Read the link at either end: mlxlink -d DEVICE -c -m"

_FAILURES = (
    KnownError(
        r"-[EW]- .*Unexpected actual link (?:speed|width)",
        Effect.BREAKS,
        "A link runs under the speed or width that both of its ends allow.",
        (*_CABLE, "a cable of an older generation"),
        _MLXLINK,
        _SEEN,
        r"[Ll]ink: (.{1,200}?) \S Unexpected",
    ),
    KnownError(
        r"-E- .*\bBER\b",
        Effect.BREAKS,
        "A link's bit error rate is over ibdiagnet's limit.",
        _CABLE,
        _MLXLINK,
        _MANUAL,
    ),
    KnownError(
        r"-E- Failed to initialize",
        Effect.STOPS,
        "ibdiagnet could not use a port of this host.",
        ("no InfiniBand port is up", "it was not run as root"),
        "Name an active port with -i: ibstat",
        _SEEN,
    ),
    KnownError(
        r"-W- .*while the latest FW version",
        Effect.WARNS,
        "Devices of one kind run different firmware.",
        (),
        "List them by version: railwright drift",
        _SEEN,
        r"-W- (\S+)",
    ),
    KnownError(
        r"-E- .* finished with errors",
        Effect.ECHOES,
        "One of ibdiagnet's checks found errors.",
        (),
        "Read that check's lines in ibdiagnet2.log.",
        _MANUAL,
        r"-E- (.*) finished",
    ),
)

IBDIAGNET = Program(
    "ibdiagnet",
    ("-E- ", "-W- "),
    _FAILURES,
    (
        unlisted(r"(?<!\S)-E- \S", Effect.STOPS, _TOOL, _MANUAL),
        unlisted(r"(?<!\S)-W- \S", Effect.WARNS, _TOOL, _MANUAL),
    ),
)

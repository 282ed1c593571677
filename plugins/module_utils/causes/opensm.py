"""OpenSM's ERR codes and fatal starts. Those about its routing engines are read in opensm/log.py."""

from __future__ import annotations

from .known import Effect, KnownError, Program, unlisted

_SMPS = "OpenSM: opensm/osm_sm_mad_ctrl.c, libvendor/osm_vendor_ibumad.c"
_SILENT = (
    "the node at the end of the path is hung, rebooting or gone",
    "a link on the path is flapping",
    "the node has another M_Key than opensm.conf",
)
_ASK = "Ask the node at the end of the path who it is, from the subnet manager: smpquery -D nodedesc PATH"
_PORTS = "Check the ports of that host: ibstat | railwright inspect"

_FAILURES = (
    KnownError(
        r"Error from osm_opensm_bind|ERR (?:3118|2E10|542[246C]):|Perhaps another instance of OpenSM",
        Effect.BREAKS,
        "OpenSM could not bind its port, and exited.",
        (
            "another instance of OpenSM holds the port",
            "guid names no InfiniBand port of this host",
            "ib_umad is not loaded",
            "the port may not run a subnet manager, as on a virtual function",
        ),
        "Look for another instance with `pgrep -a opensm`, and compare guid with the ports' own: ibstat -p",
        f"{_SMPS}, opensm/main.c",
    ),
    KnownError(
        r"No local ports detected|Error from osm_vendor_get_all_port_attr",
        Effect.BREAKS,
        "OpenSM found no InfiniBand port, and exited.",
        ("ib_umad or the HCA's driver is not loaded", "the ports are set to Ethernet"),
        _PORTS,
        "OpenSM: opensm/main.c",
    ),
    KnownError(
        r"Error from osm_opensm_init",
        Effect.BREAKS,
        "OpenSM could not start.",
        ("it is not run as root, or cannot write its log", "ib_umad is not loaded"),
        "Start it as root, after loading the module: sudo modprobe ib_umad",
        "OpenSM: opensm/main.c",
    ),
    KnownError(
        r"ERR \w{4}: No previous bind",
        Effect.ECHOES,
        "OpenSM shut down before it had bound its port.",
        (),
        "Give the lines before this one.",
        "OpenSM: opensm/osm_sa_mad_ctrl.c, opensm/osm_perfmgr.c",
    ),
    KnownError(
        r"ERR 5431:",
        Effect.STOPS,
        "OpenSM could not mark its port as a subnet manager's.",
        ("another instance of OpenSM holds the port", "the container lacks /dev/infiniband/issm*"),
        "Look for another instance: pgrep -a opensm",
        _SMPS,
    ),
    KnownError(
        r"SM port is down",
        Effect.STOPS,
        "OpenSM's own port has no link.",
        ("guid names a port that has no cable", "the cable or the switch port has failed"),
        _PORTS,
        "OpenSM: opensm/osm_state_mgr.c",
    ),
    KnownError(
        r"ERR 0D01:|Duplicate GUID found",
        Effect.STOPS,
        "OpenSM found one GUID in two places.",
        ("a cable was moved during a sweep", "two adapters or virtual functions have the same GUID"),
        "Look for the GUID on the fabric: ibnetdiscover -p",
        "OpenSM: opensm/osm_node_info_rcv.c",
    ),
    KnownError(
        r"ERR 2F18:|with non-matching sm_key",
        Effect.BREAKS,
        "Another subnet manager has a different sm_key, so the two do not recognise each other.",
        ("it runs on a switch or node that nobody meant to be one", "their opensm.conf files differ"),
        "List the subnet managers: saquery -s",
        "OpenSM: opensm/osm_sminfo_rcv.c",
    ),
    KnownError(
        r"(?:0x01 -> |^\s*)Received SMP on a \d+ hop path",
        Effect.STOPS,
        "A query along this directed path timed out or failed.",
        _SILENT,
        _ASK,
        "OpenSM: libopensm/osm_helper.c",
        r"Initial path\s*[=:]\s*([\d,]*\d)",
    ),
    KnownError(
        r"ERR (?:3113|3120|541[01]):.*(?:TIMEOUT|Timeout|completed (?:in|with) error)",
        Effect.ECHOES,
        "A node did not answer OpenSM.",
        _SILENT,
        "To see the path to it, run on the subnet manager: ibnetdiscover >/dev/null",
        _SMPS,
    ),
    KnownError(
        r"ERR 3111:",
        Effect.STOPS,
        "A node refused a query or a setting.",
        ("this OpenSM is too old for the switch or adapter", "opensm.conf asks for what the node does not support"),
        "Compare OpenSM's release with the hardware: opensm --version",
        _SMPS,
    ),
    KnownError(
        r"ERR 3315:",
        Effect.STOPS,
        "A port has a link, but nothing answers at its far end.",
        _SILENT[:2],
        "List the links: iblinkinfo | railwright inspect",
        "OpenSM: opensm/osm_state_mgr.c",
        r"for node (0x\w+ ?\(.*\) port \d+)",
    ),
    KnownError(
        r"ERR 1B11:",
        Effect.WARNS,
        "A port asked to join a multicast group that does not exist.",
        ("IPoIB looked for a group that nobody uses, which is harmless", "the partition lacks the ipoib flag"),
        "If IPoIB does not work, list the groups: saquery -g",
        "OpenSM: opensm/osm_sa_mcmember_record.c",
    ),
    KnownError(
        r"ERR 1B12:",
        Effect.UNCLEAR,
        "A port was refused by a multicast group, so its IPoIB may be down.",
        ("the port's rate or MTU is under the group's",),
        "Look for a slow link: iblinkinfo | railwright inspect",
        "OpenSM: opensm/osm_sa_mcmember_record.c",
        r"port (0x\w+ \([^)]*\))",
    ),
)

OPENSM = Program(
    "OpenSM",
    ("ERR ", "hop path", "Error from osm_", "another instance", "local ports", "SM port", "Duplicate GUID", "sm_key"),
    _FAILURES,
    (unlisted(r"\bERR [0-9A-F]{4}\b", Effect.UNCLEAR, "OpenSM", "OpenSM: libopensm/osm_log.c"),),
)

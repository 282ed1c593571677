"""A fabric as discovery sees it: nodes, and the cables between their ports."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Optional

from ..core.values import format_guid, natural_order

# An aggregation node is the SHARP engine inside a switch. It answers as an HCA, but is not a host.
Kind = Literal["switch", "hca", "aggregation", "router"]

# Data rate of one lane, in Gb/s.
LANE_GBPS = {"SDR": 2, "DDR": 4, "QDR": 8, "FDR10": 10, "FDR": 14, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200}

# Storage and management hosts have up to this many ports, and two of them need not be cabled alike.
MANAGEMENT_PORTS = 2

# "MF0;leaf01:MQM9700/U1", or for one board of a director "MF0;core1:MCS8500/L07/U1".
_MANAGED_SWITCH = re.compile(
    r"MF0;(?P<name>[^:]+):(?P<model>[^/]*)(?:/(?P<board>[LS][0-9]+))?(?:/U(?P<chip>[0-9]{1,9}))?"
)
_FACTORY_TEXT = re.compile(r"Mellanox Technologies|^MT[0-9]+ |ConnectX-?[0-9]* |^NVIDIA |^Infiniscale|^\s*$", re.I)
_HOST_AND_DEVICE = re.compile(r"(?P<host>[A-Za-z0-9][A-Za-z0-9_.-]*)(?: +(?P<device>[A-Za-z0-9_.:-]+))?")
# What a machine calls itself before it has been given a name.
_PLACEHOLDER_HOSTS = frozenset({"localhost", "ubuntu", "debian", "linux", "unknown", "none"})


def name_stem(host: str) -> str:
    """What the names of one kind of host have in common: the same for gpu01 and GPU17.example.org."""
    return re.sub(r"[0-9]+", "", host.partition(".")[0].lower())


class End(NamedTuple):
    guid: int
    port: int


class Link(NamedTuple):
    """A cable, seen from one of its ports. Width and speed are None where the dump does not give them."""

    peer: int
    peer_port: int
    width: Optional[int] = None
    speed: Optional[str] = None
    # For a cable of several planes, whose width and speed are those of its slowest plane.
    planes: int = 1
    planes_down: int = 0

    @property
    def far_end(self) -> End:
        return End(self.peer, self.peer_port)

    @property
    def plane_gbps(self) -> Optional[int]:
        return self.width * LANE_GBPS[self.speed] if self.width and self.speed else None

    @property
    def gbps(self) -> Optional[int]:
        return self.planes * self.width * LANE_GBPS[self.speed] if self.width and self.speed else None

    @property
    def rate(self) -> str:
        planes = f"{self.planes} planes of " if self.planes > 1 else ""
        return f"{planes}{self.width}x{self.speed}" if self.gbps else "unknown"


class Identity(NamedTuple):
    host: str
    device: Optional[str]


@dataclass
class Node:
    guid: int
    kind: Kind
    description: str
    port_count: int = 1
    vendor_id: int = 0
    device_id: int = 0
    system_guid: int = 0
    # The rest is by port number. A switch has its one LID and port GUID at port 0.
    links: dict[int, Link] = field(default_factory=dict)
    lids: dict[int, int] = field(default_factory=dict)
    port_guids: dict[int, int] = field(default_factory=dict)
    # For a switch that has a chip for each plane: the GUIDs of those that were found, and how many were not.
    chips: tuple[int, ...] = ()
    chips_missing: int = 0
    # Its chips may each use one port number for something else. By the number that such a port has here, its own.
    renumbered: dict[int, int] = field(default_factory=dict)

    @property
    def is_switch(self) -> bool:
        return self.kind == "switch"

    @property
    def lid(self) -> Optional[int]:
        """None until a subnet manager has given it one."""
        return next((lid for lid in self.lids.values() if lid), None)

    @cached_property
    def board(self) -> Optional[str]:
        """Where a chip sits in a director switch: L07 is a leaf board, S02 a spine board."""
        managed = _MANAGED_SWITCH.match(self.description)
        return managed["board"] if managed else None

    @cached_property
    def model(self) -> str:
        managed = _MANAGED_SWITCH.match(self.description)
        return managed["model"] if managed else ""

    @cached_property
    def chip_number(self) -> Optional[int]:
        managed = _MANAGED_SWITCH.match(self.description)
        return int(managed["chip"]) if managed and managed["chip"] else None

    @property
    def box_name(self) -> str:
        """The name that all the chips of a switch share."""
        return self.name.partition("/")[0]

    @cached_property
    def identity(self) -> Optional[Identity]:
        """The host that an HCA says it is in, or None when its description names none."""
        if self.kind != "hca" or _FACTORY_TEXT.search(self.description):
            return None
        words = _HOST_AND_DEVICE.fullmatch(self.description.strip())
        if not words or words["host"].split(".")[0].lower() in _PLACEHOLDER_HOSTS:
            return None
        return Identity(words["host"], words["device"])

    @cached_property
    def name(self) -> str:
        """What an operator calls it. The GUID is used in place of a factory description."""
        if not self.is_switch:
            return " ".join(filter(None, self.identity)) if self.identity else format_guid(self.guid)
        managed = _MANAGED_SWITCH.match(self.description)
        if not managed:
            return format_guid(self.guid) if _FACTORY_TEXT.search(self.description) else self.description.strip()
        chip = managed["chip"] and managed["chip"] != "1" and f"U{managed['chip']}"
        return "/".join(part for part in (managed["name"], managed["board"], chip) if part)


@dataclass
class Topology:
    nodes: dict[int, Node] = field(default_factory=dict)
    # The node that discovery started from.
    origin: Optional[int] = None
    # Reasons why this may be only part of the fabric. If there is any, nothing may be reported as missing.
    gaps: list[str] = field(default_factory=list)
    # What ibnetdiscover said beside the topology, where Railwright ran it. It names the queries that failed.
    messages: list[str] = field(default_factory=list)
    # Where planes were joined into cables: for each end of a cable, its ports as discovery names them.
    lanes: dict[End, tuple[End, ...]] = field(default_factory=dict)

    @property
    def partial(self) -> bool:
        return bool(self.gaps)

    def of_kind(self, kind: Kind) -> list[Node]:
        return [node for node in self.nodes.values() if node.kind == kind]

    @property
    def switches(self) -> list[Node]:
        return sorted(self.of_kind("switch"), key=lambda switch: (natural_order(switch.name), switch.guid))

    @property
    def hcas(self) -> list[Node]:
        return self.of_kind("hca")

    @property
    def aggregation_nodes(self) -> list[Node]:
        return self.of_kind("aggregation")

    def links_to(self, kind: Kind, node: Node) -> dict[int, Link]:
        """A node's cables that end at one kind of node, by its own port."""
        return {port: link for port, link in node.links.items() if self.nodes[link.peer].kind == kind}

    def cables(self) -> Iterator[tuple[End, Link]]:
        """Each cable once, from a switch's end where it has one. An aggregation node's link is inside its switch."""
        for node in self.nodes.values():
            for port, link in node.links.items():
                peer = self.nodes[link.peer]
                alike = (node.kind == "switch") == (peer.kind == "switch")
                first = (node.guid, port) < link[:2] if alike else node.kind == "switch"
                if first and peer.kind != "aggregation":
                    yield End(node.guid, port), link

    def lanes_of(self, end: End) -> tuple[End, ...]:
        return self.lanes.get(end, (end,))

    def port_name(self, end: End) -> str:
        node = self.nodes[end.guid]
        port = node.renumbered.get(end.port, end.port)
        return f"{node.name} port {port}" if node.is_switch or node.port_count > 1 else node.name

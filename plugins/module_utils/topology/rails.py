"""Judges the cables of nodes by comparing each node with those beside it.

A rail is a name that one adapter has in every node of a build: its device name, or its place among the GPUs.
Nodes of different builds name their adapters differently, so they are never compared.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Optional

from ..core.findings import Status
from ..core.values import natural_order
from .checks import HOST_CABLE, RAIL
from .defects import Defect
from .layout import Layout
from .model import MANAGEMENT_PORTS, name_stem


class Socket(NamedTuple):
    """A port of a leaf."""

    leaf: int
    port: int


class Plug(NamedTuple):
    """One cabled adapter port of a node."""

    guid: int
    device: str
    socket: Socket


@dataclass(frozen=True)
class Wiring:
    host: str
    build: Hashable
    # By rail.
    plugs: dict[str, Plug]

    @property
    def leaves(self) -> set[int]:
        return {plug.socket.leaf for plug in self.plugs.values()}


@dataclass
class RailVerdict:
    defects: list[Defect] = field(default_factory=list)
    # The adapters whose rail is known, whether or not they are on its leaf.
    told: set[int] = field(default_factory=set)


def wirings_by_description(layout: Layout) -> list[Wiring]:
    """The nodes that their adapters' descriptions name. Where two adapters have one description, neither is used."""
    claims: dict[str, dict[str, list[Plug]]] = defaultdict(lambda: defaultdict(list))
    for hca, port in layout.compute_ports():
        if hca.identity and hca.identity.device:
            device = hca.identity.device if port == 1 else f"{hca.identity.device}:{port}"
            claims[hca.identity.host][device].append(Plug(hca.guid, device, Socket(*hca.links[port].far_end)))
    nodes = {
        host: {device: plugs[0] for device, plugs in devices.items() if len(plugs) == 1}
        for host, devices in claims.items()
    }
    alike: dict[frozenset[str], list[Wiring]] = defaultdict(list)
    for host, plugs in nodes.items():
        if plugs:
            alike[frozenset(plugs)].append(Wiring(host, frozenset(plugs), plugs))
    builds = _builds(alike)
    return _among_neighbours([Wiring(host, builds[frozenset(plugs)], plugs) for host, plugs in nodes.items() if plugs])


def _among_neighbours(wirings: Sequence[Wiring]) -> list[Wiring]:
    """A node that has lost half its cables or more is still of the build that nearly all its namesakes there have."""
    beside: dict[tuple[int, str], Counter[Hashable]] = defaultdict(Counter)
    for wiring in wirings:
        for leaf in wiring.leaves:
            beside[leaf, name_stem(wiring.host)][wiring.build] += 1

    def build_of(wiring: Wiring) -> Hashable:
        builds = beside[min(wiring.leaves), name_stem(wiring.host)]
        usual, count = builds.most_common(1)[0]
        is_part = isinstance(usual, frozenset) and usual > wiring.plugs.keys()
        return usual if is_part and count >= 3 * builds[wiring.build] else wiring.build

    return [replace(wiring, build=build_of(wiring)) for wiring in wirings]


def _builds(alike: Mapping[frozenset[str], Sequence[Wiring]]) -> dict[frozenset[str], frozenset[str]]:
    """A node that lacks a few of the adapters of a build that is at least as common belongs to that build."""
    common = sorted(alike, key=lambda devices: (-len(alike[devices]), -len(devices), sorted(devices)))[:32]

    def build_of(devices: frozenset[str]) -> frozenset[str]:
        usual = next((full for full in common if devices <= full and 2 * len(devices) > len(full)), devices)
        return next((full for full in common if usual < full and _lost_leaves(alike[usual], alike[full])), usual)

    return {devices: build_of(devices) for devices in alike}


def _lost_leaves(nodes: Sequence[Wiring], fuller: Sequence[Wiring]) -> bool:
    """Whether nodes are named like those of a fuller build on other leaves, and lack one of its rails, or under half.

    They may then outnumber it, as when the larger of two units has lost a leaf.
    """
    have, full = len(nodes[0].plugs), len(fuller[0].plugs)
    if min(len(nodes), len(fuller)) < 2 or not (2 * have > full or have == full - 1) or not is_rail_aligned(fuller):
        return False
    stems = {name_stem(wiring.host) for wiring in fuller}
    leaves = {leaf for wiring in fuller for leaf in wiring.leaves}
    apart = [wiring for wiring in nodes if name_stem(wiring.host) in stems and leaves.isdisjoint(wiring.leaves)]
    return 2 * len(apart) > len(nodes)


class Neighbourhood:
    """Which nodes are cabled to which leaves, for each build."""

    def __init__(self, wirings: Sequence[Wiring], leaf_names: Mapping[int, str]) -> None:
        self.wirings = wirings
        self.leaf_names = leaf_names
        self._on_leaf: dict[tuple[Hashable, int], list[Wiring]] = defaultdict(list)
        for wiring in wirings:
            for leaf in wiring.leaves:
                self._on_leaf[wiring.build, leaf].append(wiring)
        self._homes: dict[tuple[Hashable, int, str], Counter[int]] = {}

    def beside(self, wiring: Wiring, leaf: int) -> list[Wiring]:
        return self._on_leaf[wiring.build, leaf]

    def homes(self, wiring: Wiring, leaf: int, rail: str) -> Counter[int]:
        """Of the nodes that are on one leaf, how many have this rail on which leaf."""
        key = (wiring.build, leaf, rail)
        if key not in self._homes:
            self._homes[key] = Counter(
                other.plugs[rail].socket.leaf for other in self.beside(wiring, leaf) if rail in other.plugs
            )
        return self._homes[key]

    def home(self, wiring: Wiring, rail: str) -> Optional[int]:
        """The leaf on which most of a node's neighbours have a rail."""
        votes: Counter[int] = Counter()
        for leaf in wiring.leaves:
            votes.update(self.homes(wiring, leaf, rail))
        return max(votes, key=lambda leaf: (votes[leaf], -leaf), default=None)

    def socket_name(self, socket: Socket) -> str:
        return f"{self.leaf_names[socket.leaf]} port {socket.port}"


def judge_rails(around: Neighbourhood) -> RailVerdict:
    verdict = RailVerdict()
    for wiring in around.wirings:
        for rail, plug in wiring.plugs.items():
            homes = around.homes(wiring, plug.socket.leaf, rail)
            alike, voters = homes[plug.socket.leaf], sum(homes.values())
            # A large minority is a leaf that serves two rails by design, not that many mistakes.
            outvoted = alike * 2 < voters and (alike <= 2 or alike * 4 <= voters)
            if outvoted or ((alike, voters) == (1, 2) and len(wiring.plugs) > MANAGEMENT_PORTS):
                verdict.defects.append(_misplaced(around, wiring, rail, outvoted))
            if voters > 1:
                verdict.told.add(plug.guid)
    return verdict


def _misplaced(around: Neighbourhood, wiring: Wiring, rail: str, outvoted: bool) -> Defect:
    plug, home = wiring.plugs[rail], around.home(wiring, rail)
    known = outvoted and home is not None and home != plug.socket.leaf
    finding = RAIL(
        "fault",
        "An adapter is on the leaf of another rail."
        if outvoted
        else "Two nodes have this adapter on different leaves. With only two nodes, either one may be wrong.",
        subject=f"{around.socket_name(plug.socket)} to {wiring.host} {plug.device}",
        host=wiring.host,
        expected=around.leaf_names[home] if known and home else None,
        actual=around.leaf_names[plug.socket.leaf],
    )
    return Defect(finding, [(plug.socket.leaf, None)])


def missing_cable(
    around: Neighbourhood, wiring: Wiring, rail: str, device: str, taken: Mapping[Socket, bool]
) -> Optional[Defect]:
    """A rail that only a node's neighbours have. `taken` says of each used port whether its adapter has a name."""
    leaf = around.home(wiring, rail)
    if leaf is None:
        return None
    # A node has the same port number on each of its leaves, if it follows a pattern.
    ports = {plug.socket.port for plug in wiring.plugs.values()}
    socket = Socket(leaf, min(ports)) if len(ports) == 1 else None
    if socket is not None and socket in taken:
        if not taken[socket]:
            return None  # It may well be this adapter, under its factory description.
        socket = None
    place = around.socket_name(socket) if socket else around.leaf_names[leaf]
    finding = HOST_CABLE(
        "fault",
        "An adapter has no link to the leaf that the neighbouring nodes use.",
        subject=f"{place} to {wiring.host} {device}",
        host=wiring.host,
        expected="up",
        actual="down",
    )
    return Defect(finding, [(leaf, None)])


def judge_host_cables(layout: Layout, around: Neighbourhood, service: Collection[int]) -> Iterator[Defect]:
    """`service` has the service leaves, whose hosts need not have every rail."""
    named = {plug.socket for wiring in around.wirings for plug in wiring.plugs.values()}
    sockets = [Socket(*hca.links[port].far_end) for hca, port in layout.compute_ports()]
    taken = {socket: socket in named for socket in sockets}
    nameless = Counter(socket.leaf for socket in sockets if socket not in named)
    lost: list[tuple[Wiring, str]] = []
    for wiring in around.wirings:
        rails = wiring.build if isinstance(wiring.build, frozenset) else frozenset()
        same_port = len({plug.socket.port for plug in wiring.plugs.values()}) == 1
        for rail in sorted(rails - wiring.plugs.keys(), key=natural_order):
            home = around.home(wiring, rail)
            if home is None:
                lost += [] if wiring.leaves.issubset(service) else [(wiring, rail)]
            elif same_port or home not in nameless:
                yield from filter(None, [missing_cable(around, wiring, rail, rail, taken)])
    yield from _judge_lost_rails(around, lost, nameless)


def _judge_lost_rails(
    around: Neighbourhood, lost: Sequence[tuple[Wiring, str]], nameless: Mapping[int, int]
) -> Iterator[Defect]:
    """Rails that a node and all its neighbours lack. `nameless` counts each leaf's unnamed adapters."""
    stems = {(each.build, name_stem(each.host)) for each in around.wirings if each.build == frozenset(each.plugs)}
    in_use = {leaf for each in around.wirings if len(each.plugs) > 1 for leaf in each.leaves}
    most_nameless = max((count for leaf, count in nameless.items() if leaf not in in_use), default=0)
    for wiring, rail in lost:
        if (wiring.build, name_stem(wiring.host)) not in stems and len(wiring.leaves) <= MANAGEMENT_PORTS:
            yield missing_leaf(around, wiring, rail, "advice")  # It may be another kind of host.
        elif most_nameless >= _unit(around, wiring)[1]:
            finding = missing_leaf(around, wiring, rail, "unknown").finding
            message = f"{finding.message} It may be a leaf whose adapters have no names."
            yield Defect(replace(finding, message=message, fix=f"{finding.fix} To name adapters, start rdma-ndd."))
        else:
            yield missing_leaf(around, wiring, rail)


def _unit(around: Neighbourhood, wiring: Wiring) -> tuple[str, int]:
    """The leaf that a node shares with most of its like, and how many they are."""
    shared = min(wiring.leaves, key=lambda leaf: (-len(around.beside(wiring, leaf)), leaf))
    return around.leaf_names[shared], len(around.beside(wiring, shared))


def missing_leaf(around: Neighbourhood, wiring: Wiring, rail: str, status: Status = "fault") -> Defect:
    """A leaf that is down is not discovered, so only a leaf that its nodes still share can be named."""
    name, count = _unit(around, wiring)
    message = (
        f"A leaf seems to be missing: {count} nodes that share {name} have no link on rail {rail}."
        if count > 1
        else f"A leaf or a cable seems to be missing: a node on {name} has no link on rail {rail}."
    )
    fix = "Check the power and the cables of this rail's leaf. If there is a baseline, topology.baseline names it."
    return Defect(HOST_CABLE(status, message, subject=rail, host=wiring.host, fix=fix))


def is_rail_aligned(wirings: Sequence[Wiring]) -> Optional[bool]:
    """Whether most nodes have each adapter on a leaf of its own. None when no node with several is known."""
    spread = [len(wiring.leaves) == len(wiring.plugs) for wiring in wirings if len(wiring.plugs) > 1]
    return sum(spread) * 2 > len(spread) if spread else None

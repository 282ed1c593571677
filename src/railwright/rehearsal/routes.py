"""Follows the route between every two adapters, and counts the routes on each link between switches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import End, Topology

from .tables import NO_ROUTE, Tables

# InfiniBand allows no longer path, so a route that goes on is in a loop.
MOST_HOPS = 64


@dataclass
class Routes:
    pairs: int
    # How many routes pass through each number of switches.
    hops: Counter[int] = field(default_factory=Counter)
    # Routes by the switch port that they leave through, for every port that is cabled to a switch.
    loads: dict[End, int] = field(default_factory=dict)
    # The ports that some adapter has no route to, with the number of those adapters.
    missed: Counter[End] = field(default_factory=Counter)

    @property
    def unreachable(self) -> int:
        return sum(self.missed.values())


def count_routes(topology: Topology, tables: Tables, adapters: Sequence[End]) -> Routes:
    """`adapters` are the ports that should reach each other, cabled or not."""
    walk = _Walk(topology, tables)
    homes = {end: home for end in adapters if (home := walk.home(end))}
    senders = Counter(switch for switch, _ in homes.values())
    routes = Routes(len(adapters) * (len(adapters) - 1))
    for end in adapters:
        arrived = 0
        if end in homes:
            flows = dict(senders)
            flows[homes[end][0]] -= 1
            arrived = walk.follow(flows, tables.lids[end], homes[end], routes.hops)
        if arrived < len(adapters) - 1:
            routes.missed[end] = len(adapters) - 1 - arrived
    routes.loads = walk.loads()
    return routes


class _Walk:
    """Switches are numbered and ports are list indexes, since the inner loop runs for every leaf and adapter."""

    def __init__(self, topology: Topology, tables: Tables) -> None:
        self._topology = topology
        self._lids = tables.lids
        self._guids = list(tables.ports)
        self._numbers = {guid: number for number, guid in enumerate(self._guids)}
        self._tables = list(tables.ports.values())
        self._counts = [[0] * (NO_ROUTE + 1) for _ in self._guids]
        self._next: list[list[int | None]] = [[None] * (NO_ROUTE + 1) for _ in self._guids]
        for number, guid in enumerate(self._guids):
            for port, link in topology.nodes[guid].links.items():
                self._next[number][port] = self._numbers.get(link.peer)

    def home(self, end: End) -> tuple[int, int] | None:
        """The switch and port that an adapter is cabled to, if OpenSM reached it."""
        link = self._topology.nodes[end.guid].links.get(end.port)
        if link is None or link.peer not in self._numbers or end not in self._lids:
            return None
        return self._numbers[link.peer], link.peer_port

    def follow(self, flows: dict[int, int], lid: int, home: tuple[int, int], hops: Counter[int]) -> int:
        """Move all the routes to one LID a hop at a time, merging those that meet. Gives how many arrive."""
        tables, following, counts = self._tables, self._next, self._counts
        arrived = 0
        for hop in range(1, MOST_HOPS + 1):
            onward: dict[int, int] = {}
            for switch, routes in flows.items():
                port = tables[switch][lid]
                peer = following[switch][port]
                if peer is not None:
                    counts[switch][port] += routes
                    onward[peer] = onward.get(peer, 0) + routes
                elif routes and (switch, port) == home:
                    hops[hop] += routes
                    arrived += routes
            if not onward:
                break
            flows = onward
        return arrived

    def loads(self) -> dict[End, int]:
        return {
            End(guid, port): self._counts[number][port]
            for number, guid in enumerate(self._guids)
            for port, peer in enumerate(self._next[number])
            if peer is not None
        }

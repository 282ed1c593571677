"""What may be behind the ports that did not answer discovery. A large fabric nearly always has a few."""

from __future__ import annotations

import re
from collections import Counter
from typing import Optional

from .ibnetdiscover import failed_queries
from .layout import LEAF, Layout, lay_out
from .model import End, Topology

# As libibnetdisc's query_smp.c prints it. The route lists the port that the query leaves by at each hop.
_ROUTE = re.compile(r"DR path [^()]*; 0((?:,[0-9]{1,3})+) Attr 0x")


def has_every_switch(topology: Topology) -> bool:
    """Whether all answered, or only hosts did not."""
    return not topology.partial or _doubtful_tiers(lay_out(topology)) == []


def shows_the_roots(layout: Layout) -> bool:
    """A root is cabled to several switches of the tier below it, so a silent one leaves several silent ports there."""
    if not layout.topology.partial:
        return True
    tiers = _doubtful_tiers(layout)
    return tiers is not None and len(tiers) == len(set(tiers)) and (None not in tiers or len(tiers) == 1)


def _doubtful_tiers(layout: Layout) -> Optional[list[Optional[int]]]:
    """For each failed query that was not for a host, the tier of the last switch on its route, where that is known.

    None if the picture has other gaps, or is too small or irregular to compare its switches.
    """
    topology = layout.topology
    is_comparable = layout.shape in ("fat-tree", "dragonfly+") and len(layout.leaves) > 1
    if not is_comparable or topology.gaps != failed_queries(topology.messages):
        return None
    ends = [_last_port(topology, message) for message in topology.messages if failed_queries([message])]
    places = [(layout.tiers.get(end.guid), end.port) if end else (None, 0) for end in ends]
    silent = Counter(port for tier, port in places if tier == LEAF)
    hosts = Counter(port for leaf in layout.leaves for port in topology.links_to("hca", leaf))
    uplinks = Counter(port for leaf in layout.leaves for port in topology.links_to("switch", leaf))
    # Leaves are cabled alike: it is a host's port if most other leaves have a host on the port of that number.
    return [tier for tier, port in places if tier != LEAF or hosts[port] < silent[port] + uplinks[port]]


def _last_port(topology: Topology, message: str) -> Optional[End]:
    route, node = _ROUTE.search(message[:600]), topology.nodes.get(topology.origin or 0)
    if route is None or node is None:
        return None
    *hops, last = map(int, route[1].split(",")[1:])
    for port in hops:
        if port not in node.links:
            return None
        node = topology.nodes[node.links[port].peer]
    return End(node.guid, last)

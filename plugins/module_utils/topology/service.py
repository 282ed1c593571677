"""Tells the switches of login, storage and management hosts, which may be cabled thinly by design, from the rest.

A compute leaf that has lost cables must never be taken for one, so a leaf is a compute leaf wherever there is doubt.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Optional

from .defects import as_designed
from .layout import SPINE, Layout
from .model import MANAGEMENT_PORTS, Node, name_stem

# For each service leaf and spine, the switches of its like. It is one of them.
Likes = Mapping[int, Sequence[Node]]


def service_switches(layout: Layout) -> Likes:
    hosts = _Hosts(layout)
    leaves = _service_leaves(layout, hosts)
    compute_pods = {layout.groups[leaf.guid] for leaf in layout.leaves if leaf.guid not in leaves}
    uplinks = {guid: len(layout.uplinks(leaf)) for guid, leaf in leaves.items()}
    stems = {guid: hosts.main_stem(guid) for guid in leaves}

    def are_alike(one: int, other: int) -> bool:
        fewer, more = sorted((uplinks[one], uplinks[other]))
        smaller, larger = sorted((len(hosts.on[one]), len(hosts.on[other])))
        share_own_pod = layout.groups[one] == layout.groups[other] and layout.groups[one] not in compute_pods
        nearly_agree = more - fewer <= max(1, more // 4)
        return stems[one] == stems[other] or nearly_agree or (share_own_pod and larger <= 2 * smaller)

    likes = {guid: [leaf for leaf in leaves.values() if are_alike(guid, leaf.guid)] for guid in leaves}
    pods: dict[int, list[Node]] = defaultdict(list)
    for spine in layout.tier(SPINE):
        if spine.guid in layout.groups and layout.groups[spine.guid] not in compute_pods:
            pods[layout.groups[spine.guid]].append(spine)
    return {**likes, **{spine.guid: spines for spines in pods.values() for spine in spines}}


class _Hosts:
    """Which hosts are on each leaf, and which of them are GPU nodes."""

    def __init__(self, layout: Layout) -> None:
        # An entry for each adapter: None where its description names no host.
        self.on: dict[int, list[Optional[str]]] = {leaf.guid: [] for leaf in layout.leaves}
        for hca, port in layout.compute_ports():
            self.on[hca.links[port].peer].append(hca.identity.host if hca.identity else None)
        adapters = Counter(host for hosts in self.on.values() for host in hosts if host)
        self.with_rails = {host for host, count in adapters.items() if count > MANAGEMENT_PORTS}
        self.has_rails = 2 * sum(adapters[host] for host in self.with_rails) > sum(adapters.values())
        self.compute_stems: set[Optional[str]] = set(map(name_stem, self.with_rails))
        if not self.has_rails:
            # Nodes have as few adapters as any other host, so the compute nodes are those of the best-cabled leaves.
            uplinks = {leaf.guid: len(layout.uplinks(leaf)) for leaf in layout.leaves}
            usual = as_designed(list(uplinks.values()))
            self.compute_stems |= {self.main_stem(leaf) for leaf, count in uplinks.items() if count >= usual}

    def main_stem(self, leaf: int) -> Optional[str]:
        stems = Counter(name_stem(host) for host in self.on[leaf] if host)
        return min(stems, key=lambda stem: (-stems[stem], stem), default=None)

    def is_named_as_compute(self, host: Optional[str]) -> bool:
        return host is not None and name_stem(host) in self.compute_stems

    def may_be_service(self, leaf: int) -> bool:
        hosts = self.on[leaf]
        named = [host for host in hosts if host]
        if not named or 2 * len(named) < len(hosts) or not self.with_rails.isdisjoint(named):
            return False
        return self.has_rails or not any(map(self.is_named_as_compute, named))

    def are_all_service(self, leaf: int) -> bool:
        return self.has_rails and all(host and not self.is_named_as_compute(host) for host in self.on[leaf])


class _ComputeCabling:
    """Where the compute leaves have their uplinks."""

    def __init__(self, layout: Layout, leaves: Sequence[Node]) -> None:
        self._layout = layout
        uplinks = [layout.uplinks(leaf) for leaf in leaves]
        self.usual = as_designed([len(own) for own in uplinks])
        self._ports = {(port, link.peer) for own in uplinks for port, link in own.items()}
        self._last_ports: dict[int, int] = defaultdict(int)
        for link in (link for own in uplinks for link in own.values()):
            self._last_ports[link.peer] = max(self._last_ports[link.peer], link.peer_port)

    def is_followed_by(self, leaf: Node) -> bool:
        uplinks = self._layout.uplinks(leaf)
        return 2 * sum((port, link.peer) in self._ports for port, link in uplinks.items()) > len(uplinks)

    def has_a_place_for(self, leaf: Node) -> bool:
        """Whether it has most of a compute leaf's uplinks, or is cabled in among the compute leaves at the spines."""
        uplinks = self._layout.uplinks(leaf).values()
        return 2 * len(uplinks) > self.usual or any(link.peer_port < self._last_ports[link.peer] for link in uplinks)


def _service_leaves(layout: Layout, hosts: _Hosts) -> dict[int, Node]:
    possible = {leaf.guid: leaf for leaf in layout.leaves if layout.uplinks(leaf) and hosts.may_be_service(leaf.guid)}
    compute = _ComputeCabling(layout, [leaf for leaf in layout.leaves if leaf.guid not in possible])
    return {
        guid: leaf
        for guid, leaf in possible.items()
        if not compute.is_followed_by(leaf) or (hosts.are_all_service(guid) and not compute.has_a_place_for(leaf))
    }

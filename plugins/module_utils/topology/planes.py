"""Quantum-X800 as it is cabled: four chips are one switch, and their four links at a port are one cable.

Discovery shows each plane by itself. A Q3400 has a chip for each plane, and the chips are joined inside the box by
management links. A Q3200 is two switches in one box, and each of its chips carries all the planes of its cables.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Union

from ..firmware.chips import BY_NAME
from .model import End, Link, Node, Topology

MOST_PLANES = 4
_QUANTUM3_MODEL = re.compile(r"Q3[0-9]{3}|QM3400")
# QM3400 is the Q3200's earlier name.
_TWO_SWITCHES_MODEL = re.compile(r"Q32[0-9]{2}|QM3400")
# The management link inside a Q3200 is slower than these. A cable from one of its switches to the other is not.
_CABLE_SPEEDS = ("NDR", "XDR")
# Stands for the ports of a chip that has all the planes of a cable.
_ANY_PORT = 0

# One plane of a cable, from its two ends as discovery names them.
_Lane = tuple[End, End]


def as_cabled(discovered: Topology) -> Topology:
    """A fabric without planes is returned as it is."""
    planes = _Planes(discovered)
    return planes.fold() if planes.box_of else discovered


def undiscovered_planes(discovered: Topology) -> list[str]:
    """An adapter forwards nothing, so discovery stays on its first plane unless the switches' own links are up."""
    planes = _Planes(discovered)
    if planes.count > 1 and all(len(chips) == 1 for chips in planes.switches.values()):
        return [f"only 1 of the {planes.count} planes of the Quantum-X800 switches was reached"]
    return []


class _Planes:
    def __init__(self, discovered: Topology) -> None:
        self.discovered = discovered
        boxes = _quantum3_boxes(discovered)
        self.box_of = {chip.guid: number for number, chips in enumerate(boxes) for chip in chips}
        # With the number of planes that each has.
        self.adapters = {
            hca.guid: min(hca.port_count, MOST_PLANES) for hca in discovered.hcas if boxes and self._has_planes(hca)
        }
        # The switches that have a chip for each plane, by the GUID that stands for all their chips.
        self.switches = {
            self._guid(chips): chips for chips in boxes if not any(_TWO_SWITCHES_MODEL.match(c.model) for c in chips)
        }
        self.switch_of = {chip.guid: guid for guid, chips in self.switches.items() for chip in chips}
        peers = (link.peer for guid in self.switch_of for link in discovered.nodes[guid].links.values())
        self.count = max([1, *map(len, self.switches.values()), *(self.adapters.get(peer, 1) for peer in peers)])

    def _has_planes(self, hca: Node) -> bool:
        links = [link for link in hca.links.values() if link.peer in self.box_of]
        shares_guid = len(set(hca.port_guids.values())) < len(hca.port_guids)
        is_xdr = hca.device_id in BY_NAME["connectx8"].device_ids or any(link.speed == "XDR" for link in links)
        return bool(links) and hca.port_count > 1 and (shares_guid or is_xdr)

    def _guid(self, chips: Sequence[Node]) -> int:
        """The system image GUID, which stays the same whichever chip is lost."""
        system = max(chip.system_guid for chip in chips)
        is_free = system and (system not in self.discovered.nodes or any(chip.guid == system for chip in chips))
        return system if is_free else chips[0].guid

    def fold(self) -> Topology:
        nodes = {guid: self._uncabled(n) for guid, n in self.discovered.nodes.items() if guid not in self.switch_of}
        nodes.update({guid: self._switch(guid, chips) for guid, chips in self.switches.items()})
        origin = self.discovered.origin
        cabled = replace(self.discovered, nodes=nodes, origin=origin and self.switch_of.get(origin, origin), lanes={})
        cables: dict[tuple[End, End], list[_Lane]] = defaultdict(list)
        for near, far in self._lanes():
            ends = self._cable_end(near, far), self._cable_end(far, near)
            cables[min(ends), max(ends)].append((near, far) if ends[0] < ends[1] else (far, near))
        # Where the planes of a port end in different places, the most of them are its cable, which then lacks a plane.
        for ends in sorted(cables, key=lambda ends: (-len(cables[ends]), cables[ends])):
            self._connect(cabled, ends, cables[ends])
        return cabled

    def _uncabled(self, node: Node) -> Node:
        if node.guid not in self.adapters:
            return replace(node, links={})
        port_guids = {1: node.port_guids.get(min(node.links), node.guid), **node.port_guids}
        return replace(node, links={}, port_count=1, port_guids=port_guids)

    def _switch(self, guid: int, chips: Sequence[Node]) -> Node:
        return replace(
            chips[0],
            guid=guid,
            description=re.sub(r"[/ ]U[0-9]+$", "", chips[0].description),
            port_count=max(chip.port_count for chip in chips),
            links={},
            chips=tuple(chip.guid for chip in chips),
            chips_missing=self.count - len(chips),
            renumbered={},
        )

    def _lanes(self) -> Iterator[_Lane]:
        for node in self.discovered.nodes.values():
            for port, link in node.links.items():
                if (node.guid, port) < link.far_end and not self._is_inside_a_box(node, link):
                    yield End(node.guid, port), link.far_end

    def _is_inside_a_box(self, node: Node, link: Link) -> bool:
        if node.guid == link.peer or node.guid not in self.box_of:
            return False
        same_box = self.box_of[node.guid] == self.box_of.get(link.peer)
        return same_box and (node.guid in self.switch_of or link.speed not in _CABLE_SPEEDS)

    def _cable_end(self, end: End, other: End) -> End:
        if end.guid in self.switch_of:
            return End(self.switch_of[end.guid], end.port)
        if end.guid in self.adapters:
            return End(end.guid, 1)
        joins_planes = other.guid in self.switch_of or other.guid in self.adapters
        return End(end.guid, _ANY_PORT) if joins_planes and end.guid in self.box_of else end

    def _connect(self, cabled: Topology, ends: tuple[End, End], lanes: Sequence[_Lane]) -> None:
        sides = list(zip(*lanes))
        near, far = (End(end.guid, end.port or min(each.port for each in own)) for end, own in zip(ends, sides))
        wanted = self._planes_between(near.guid, far.guid)
        if wanted > 1 and any(end.port in cabled.nodes[end.guid].links for end in (near, far)):
            return
        near, far = _free_end(cabled, near), _free_end(cabled, far)
        links = (self.discovered.nodes[end.guid].links[end.port] for end in sides[0])
        slowest = min(links, key=lambda link: link.gbps or 0)
        down = max(0, wanted - sum(map(self._keeps_its_plane, lanes))) if wanted > 1 else 0
        for end, other, own in ((near, far, sides[0]), (far, near, sides[1])):
            cabled.nodes[end.guid].links[end.port] = Link(*other, slowest.width, slowest.speed, len(lanes), down)
            cabled.lanes[end] = own

    def _planes_between(self, *guids: int) -> int:
        """How many planes a cable should have. A chip that is missing is its switch's fault, not each cable's."""
        if not all(guid in self.switches or guid in self.adapters or guid in self.box_of for guid in guids):
            return 1
        counts = [len(self.switches[guid]) if guid in self.switches else self.adapters.get(guid) for guid in guids]
        return min(filter(None, counts), default=1)

    def _keeps_its_plane(self, lane: _Lane) -> bool:
        """A chip's number is that of its plane, and so is the port's number on an adapter that has all four."""
        numbers = {self.discovered.nodes[end.guid].chip_number for end in lane if end.guid in self.switch_of}
        numbers |= {end.port for end in lane if self.adapters.get(end.guid) == MOST_PLANES}
        return len(numbers - {None}) <= 1


def _quantum3_boxes(discovered: Topology) -> list[list[Node]]:
    """The chips of each box. A director's chips share a system image GUID too, but theirs are real links."""
    chips = [switch for switch in discovered.of_kind("switch") if _is_quantum3(switch) and not switch.board]
    systems = {chip.box_name: chip.system_guid for chip in chips if chip.system_guid}
    boxes: dict[Union[int, str], list[Node]] = defaultdict(list)
    for chip in sorted(chips, key=lambda chip: (chip.chip_number or 0, chip.guid)):
        boxes[chip.system_guid or systems.get(chip.box_name) or chip.box_name].append(chip)
    return [box for box in boxes.values() if len(box) <= MOST_PLANES]


def _is_quantum3(switch: Node) -> bool:
    return (
        switch.device_id in BY_NAME["quantum3"].device_ids
        or bool(_QUANTUM3_MODEL.match(switch.model))
        or any(link.speed == "XDR" for link in switch.links.values())
    )


def _free_end(cabled: Topology, end: End) -> End:
    """Each chip may have something of its own at one port number, such as its aggregation node."""
    node = cabled.nodes[end.guid]
    if end.port not in node.links:
        return end
    node.port_count += 1
    node.renumbered[node.port_count] = end.port
    return End(end.guid, node.port_count)

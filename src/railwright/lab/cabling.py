"""Keeps the simulator and the hosts' sysfs in step with the fabric model."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

from railwright.lab.fabric import Cable, End, Fabric
from railwright.lab.files import replace_file
from railwright.lab.hardware.infiniband import write_link
from railwright.lab.parts import parts_for

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster


def net_file(fabric: Fabric) -> str:
    """The fabric in ibnetdiscover's syntax. The comments are data, and each cable is listed at both ends."""
    ports: dict[str, list[tuple[int, End, Cable]]] = defaultdict(list)
    for cable in fabric.cables:
        ports[cable.lower.node].append((cable.lower.port, cable.upper, cable))
        ports[cable.upper.node].append((cable.upper.port, cable.lower, cable))
    lines = []
    for node in fabric.nodes.values():
        lid = f"lid {node.lid} lmc 0"
        lines += ["vendid=0x2c9", f"devid={node.device_id:#x}"]
        if node.is_switch:
            lines.append(f"switchguid={node.guid:#x}")
            lines.append(f'Switch\t{node.ports} "{node.name}"\t# "{node.description}" enhanced port 0 {lid}')
        else:
            lines += [f"caguid={node.guid:#x}", f'Ca\t1 "{node.name}"\t# "{node.description}"']
        for port, far, cable in sorted(ports[node.name], key=lambda entry: entry[0]):
            own = "" if node.is_switch else f"{lid} "
            remote = f'"{far.node}" lid {fabric.nodes[far.node].lid} {cable.width}x{cable.speed}'
            lines.append(f'[{port}]\t"{far.node}"[{far.port}]\t# {own}{remote}')
        lines.append("")
    return "\n".join(lines) + "\n"


def save_fabric(lab: Cluster, fabric: Fabric) -> None:
    replace_file(lab.layout.fabric, fabric.to_json())
    replace_file(lab.simulator.net_file, net_file(fabric))


def recable(lab: Cluster, wanted: Fabric) -> None:
    current = lab.fabric
    # The console can pull a cable and plug it back; everything else is read only at start.
    needs_restart = _all_plugged(current) != _all_plugged(wanted)
    save_fabric(lab, wanted)
    if needs_restart:
        lab.control.request("restart-simulator")
        lab.simulator.wait_for_prompt()
        current = _all_plugged(wanted)
    for was, cable in zip(current.cables, wanted.cables, strict=True):
        if was.up != cable.up:
            lab.console(f'{"ReLink" if cable.up else "Unlink"} "{cable.upper.node}"[{cable.upper.port}]')
    for cable in wanted.cables:
        node = wanted.nodes[cable.lower.node]
        if node.host and node.device:
            write_link(lab.path(node.host, f"/sys/class/infiniband/{node.device}"), cable)
    if needs_restart:
        for part in parts_for(lab.options):
            part.simulator_restarted(lab)


def _all_plugged(fabric: Fabric) -> Fabric:
    return Fabric(fabric.nodes, [replace(cable, up=True) for cable in fabric.cables])

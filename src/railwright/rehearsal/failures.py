"""What if: a fabric without some of its cables or switches."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import guid, suggestion
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import End, Node, Topology


def without(topology: Topology, failures: Sequence[str]) -> Topology:
    """Each failure is a switch or an adapter, by name or GUID, or one cable as NAME:PORT. The nodes stay, uncabled."""
    cut: set[End] = set()
    for failure in failures:
        node, ports = _find(topology, failure.strip())
        cut.update(end for port in ports for end in (End(node.guid, port), node.links[port].far_end))
    nodes = {
        guid: replace(node, links={port: link for port, link in node.links.items() if (guid, port) not in cut})
        for guid, node in topology.nodes.items()
    }
    return replace(topology, nodes=nodes)


def _find(topology: Topology, failure: str) -> tuple[Node, list[int]]:
    name, port = failure, None
    cable = re.fullmatch(r"(.+?)(?::| port )([0-9]{1,3})", failure)
    if cable and not _named(topology, failure):
        name, port = cable[1], int(cable[2])
    found = _named(topology, name)
    if not found:
        near = suggestion(name, [switch.name for switch in topology.switches])
        raise InputError(f"--fail {failure}: no switch or adapter has that name or GUID.{near}")
    if len(found) > 1:
        raise InputError(f"--fail {failure}: {len(found)} nodes have that name. Give a GUID, as {found[0].guid:#018x}.")
    node = found[0]
    if port is not None and port not in node.links:
        cabled = ", ".join(map(str, sorted(node.links)))
        raise InputError(f"--fail {failure}: port {port} has no cable. These have one: {cabled}.")
    return node, list(node.links) if port is None else [port]


def _named(topology: Topology, name: str) -> list[Node]:
    try:
        number = guid(name)
    except ValueError:
        number = None
    return [
        node
        for node in topology.nodes.values()
        if number in (node.guid, *node.chips) or name.lower() in (node.name.lower(), node.description.lower())
    ]

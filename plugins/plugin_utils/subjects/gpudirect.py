"""Finds GPU nodes that are unlike their peers in drivers or hardware."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils.core.findings import Finding
from ...module_utils.firmware.chips import BY_NAME
from ...module_utils.gpudirect import checks
from .peers import Peers, among_peers, unlike
from .surveyed import SurveyedHost


def judge(hosts: Mapping[str, SurveyedHost]) -> list[Finding]:
    return [
        *among_peers(hosts, _versions, checks.VERSIONS("ok", "Nodes with the same GPUs run the same drivers.")),
        *among_peers(hosts, _hardware, checks.PEERS("ok", "Nodes of one GPU model have the same hardware.")),
    ]


def _versions(peers: Peers) -> Iterator[Finding]:
    # A driver that is not loaded has a finding of its own.
    drivers = {name: facts["gpudirect"]["driver"] for name, facts in peers.items() if facts["gpudirect"]["driver"]}
    yield from unlike(checks.VERSIONS, "NVIDIA driver", drivers)
    ofed = {name: facts["gpudirect"]["ofed"] or "(the kernel's own)" for name, facts in peers.items()}
    yield from unlike(checks.VERSIONS, "OFED", ofed)


def _hardware(peers: Peers) -> Iterator[Finding]:
    """Device names are left out. They differ between healthy nodes, which is why each gets its own list."""
    nodes = {name: facts["node"] for name, facts in peers.items() if "node" in facts}
    yield from unlike(checks.PEERS, "number of GPUs", {name: str(node["gpus"]) for name, node in nodes.items()})
    yield from unlike(checks.PEERS, "set of rails", {name: _rails(node["rails"]) for name, node in nodes.items()})
    rates = {
        name: [rail["rate"] or 0 for rail in node["rails"] if rail["state"] == "active"] for name, node in nodes.items()
    }
    yield from unlike(checks.PEERS, "rail rate", {name: f"{max(own):g} Gb/s" for name, own in rates.items() if own})


def _rails(rails: list[dict[str, Any]]) -> str:
    chips = Counter(BY_NAME[rail["chip"]].title if rail["chip"] in BY_NAME else "other" for rail in rails)
    return ", ".join(f"{count} {chip}" for chip, count in sorted(chips.items())) or "0"

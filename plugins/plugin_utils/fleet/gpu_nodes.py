"""Finds GPU nodes that are unlike their peers: in firmware, drivers, hardware or NCCL's shared settings."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ...module_utils.core.findings import Check, Finding
from ...module_utils.core.values import natural_order
from ...module_utils.firmware import checks as firmware
from ...module_utils.firmware.chips import BY_NAME
from ...module_utils.gpudirect import checks as gpudirect
from ...module_utils.nccl import checks as nccl
from . import SurveyedHost, facts_about

# By host, for nodes with one GPU model: each subject's facts.
Peers = Mapping[str, Mapping[str, Any]]


def judge(hosts: Mapping[str, SurveyedHost]) -> list[Finding]:
    by_model: dict[tuple[str, bool], dict[str, Mapping[str, Any]]] = defaultdict(dict)
    for name, facts in facts_about("gpudirect", hosts).items():
        guest = hosts[name].facts.get("node", {}).get("virtual") == "guest"
        by_model[facts["gpu_model"], guest][name] = hosts[name].facts
    findings = mixed_firmware(facts_about("hca_firmware", hosts))
    groups = [peers for peers in by_model.values() if len(peers) > 1]
    for check, compare, all_alike in (
        (gpudirect.VERSIONS, _versions, "Alike nodes run the same drivers."),
        (gpudirect.PEERS, _hardware, "Alike nodes have the same GPUs and rails."),
        (nccl.AGREEMENT, _nccl_settings, "Alike nodes agree on the settings that ranks must share."),
    ):
        found = [finding for peers in groups for finding in compare(peers)]
        findings += found or ([check("ok", all_alike)] if groups else [])
    return findings


def mixed_firmware(hosts: Mapping[Any, list[dict[str, Any]]]) -> list[Finding]:
    """Each PSID has releases of its own, so only adapters that share one are compared."""
    boards: dict[tuple[str, str | None], dict[tuple[str, str], str]] = defaultdict(dict)
    for host, entries in sorted(hosts.items()):
        for entry in entries:
            boards[entry["chip"], entry["psid"]].update({(host, name): entry["running"] for name in entry["devices"]})
    findings = []
    for (chip, psid), versions in boards.items():
        usual = _usual(versions.values())
        message = f"Most {chip} adapters{f' with PSID {psid}' if psid else ''} run other firmware."
        findings += [
            firmware.MIXED("advice", message, host=host, subject=device, expected=usual, actual=version)
            for (host, device), version in versions.items()
            if version != usual
        ]
    return findings or ([firmware.MIXED("ok", "Adapters with one PSID run one firmware.")] if boards else [])


def _versions(peers: Peers) -> Iterator[Finding]:
    # A driver that is not loaded has a finding of its own.
    drivers = {name: facts["gpudirect"]["driver"] for name, facts in peers.items() if facts["gpudirect"]["driver"]}
    yield from _unlike(gpudirect.VERSIONS, "NVIDIA driver", drivers)
    ofed = {name: facts["gpudirect"]["ofed"] or "(the kernel's own)" for name, facts in peers.items()}
    yield from _unlike(gpudirect.VERSIONS, "OFED", ofed)


def _hardware(peers: Peers) -> Iterator[Finding]:
    """Device names are left out. They differ between healthy nodes, which is why each gets its own list."""
    nodes = {name: facts["node"] for name, facts in peers.items() if "node" in facts}
    yield from _unlike(gpudirect.PEERS, "number of GPUs", {name: str(node["gpus"]) for name, node in nodes.items()})
    yield from _unlike(gpudirect.PEERS, "set of rails", {name: _rails(node["rails"]) for name, node in nodes.items()})
    rates = {
        name: [rail["rate"] or 0 for rail in node["rails"] if rail["state"] == "active"] for name, node in nodes.items()
    }
    yield from _unlike(gpudirect.PEERS, "rail rate", {name: f"{max(own):g} Gb/s" for name, own in rates.items() if own})


def _rails(rails: list[dict[str, Any]]) -> str:
    chips = Counter(BY_NAME[rail["chip"]].title if rail["chip"] in BY_NAME else "other" for rail in rails)
    return ", ".join(f"{count} {chip}" for chip, count in sorted(chips.items())) or "0"


def _nccl_settings(peers: Peers) -> Iterator[Finding]:
    settings = {name: facts["nccl"]["fleet_wide"] for name, facts in peers.items() if "nccl" in facts}
    for key in sorted({key for values in settings.values() for key in values}):
        values = {name: own.get(key, "(not set)") for name, own in settings.items()}
        yield from _unlike(nccl.AGREEMENT, key, values, " A job that spans both can hang.")


def _unlike(check: Check, what: str, values: Mapping[str, str], effect: str = "") -> Iterator[Finding]:
    usual = _usual(values.values())
    message = f"The node's {what} differs from that of most nodes with its GPU model.{effect}"
    for host, value in sorted(values.items()):
        if value != usual:
            yield check("fault", message, host=host, subject=what, expected=usual, actual=value)


def _usual(values: Collection[str]) -> str | None:
    """The commonest. Of two halves, it is the older or the smaller that is out of line."""
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], value[:1] != "(", natural_order(value)), default=None)

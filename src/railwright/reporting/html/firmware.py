"""How many adapters and switches run each firmware version."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ansible_collections.railwright.fabric.plugins.module_utils.firmware.chips import BY_FAMILY
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.versions import Version, read_version


@dataclass(frozen=True)
class Spread:
    chip: str
    version: str
    devices: int
    # Of the devices with this chip.
    share: float
    hosts: list[str]


def firmware_spread(facts_by_host: Mapping[str, Any]) -> list[Spread]:
    # A set, since two slices may both have read a switch.
    devices: dict[Version, set[tuple[str, str]]] = defaultdict(set)
    for host, device, written in _readings(facts_by_host):
        if version := read_version(written):
            devices[version].add((host, device))
    rows = []
    for version in sorted(devices):
        chip = BY_FAMILY[version.family].title if version.family in BY_FAMILY else f"Family {version.family}"
        alike = sum(len(devices[other]) for other in devices if other.family == version.family)
        hosts = [host for host, _ in devices[version] if host]
        rows.append(Spread(chip, str(version), len(devices[version]), len(devices[version]) / alike, hosts))
    return rows


def _readings(facts_by_host: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    for host, facts in facts_by_host.items():
        for chip in facts.get("switch_firmware", []):
            yield chip.get("switch") or "", chip.get("subject") or "", chip["version"]
        for alike in facts.get("hca_firmware", []):
            yield from ((host, device, alike["running"]) for device in alike["devices"])

"""Finds switches whose firmware differs from that of most others with their chip."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils.core.findings import Finding
from ...module_utils.firmware.chips import BY_FAMILY
from ...module_utils.firmware.switches import checks
from ...module_utils.firmware.switches.readings import FACTS
from ...module_utils.firmware.versions import Version, read_version
from . import SurveyedHost, facts_about


def judge(hosts: Mapping[str, SurveyedHost]) -> list[Finding]:
    return mixed_versions(chip for chips in facts_about(FACTS, hosts).values() for chip in chips)


def mixed_versions(chips: Iterable[Mapping[str, Any]]) -> list[Finding]:
    # Keyed by chip, since two slices of a report may both have read the fabric.
    families: dict[int, dict[tuple[str, str], Version]] = defaultdict(dict)
    for chip in chips:
        if version := read_version(chip.get("version")):
            families[version.family][chip.get("switch") or "", chip.get("subject") or ""] = version
    findings = [finding for family in sorted(families) for finding in _outliers(families[family])]
    if not findings and any(len(versions) > 1 for versions in families.values()):
        return [checks.MIXED("ok", "Switches with the same chip run the same firmware.")]
    return findings


def _outliers(versions: Mapping[tuple[str, str], Version]) -> list[Finding]:
    counts = Counter(versions.values())
    # Halfway through an upgrade, it is the older half that is out of line.
    usual = max(counts, key=lambda version: (counts[version], version))
    chip = BY_FAMILY.get(usual.family)
    others = f"{counts[usual]} of {len(versions)} {chip.title + ' ' if chip else ''}switches run {usual}"
    return [
        checks.MIXED(
            "advice",
            f"It runs firmware {version}, while {others}.",
            host=switch or None,
            subject=subject or None,
            expected=str(usual),
            actual=str(version),
        )
        for (switch, subject), version in sorted(versions.items())
        if version != usual
    ]

"""Holds the compute nodes against what the subnet managers declare about SHARP."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ...module_utils.core.findings import Finding
from ...module_utils.firmware.chips import BY_NAME
from ...module_utils.sharp.nodes import judge_node
from . import SurveyedHost, facts_about


def judge(hosts: Mapping[str, SurveyedHost]) -> list[Finding]:
    managers = [facts for facts in facts_about("sharp", hosts).values() if facts["enabled"]]
    if not managers:
        return []
    # Once SHARP is on, one node's trouble must not stand in the way of mending sharp_am for the rest.
    blocks = () if any(facts["in_opensm"] for facts in managers) else ("sharp",)
    return [
        replace(finding, host=name, blocks=() if finding.status == "ok" else blocks)
        for name, node in facts_about("node", hosts).items()
        for finding in judge_node(
            node["ipoib_up"], [BY_NAME.get(rail["chip"]) for rail in node["rails"]], managers[0]["streaming"]
        )
    ]

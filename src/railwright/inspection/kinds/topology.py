"""Saved ibnetdiscover output."""

from __future__ import annotations

import re

from ansible_collections.railwright.fabric.plugins.module_utils.topology.baseline import parse_baseline
from ansible_collections.railwright.fabric.plugins.module_utils.topology.ibnetdiscover import HEADER, parse_topology
from ansible_collections.railwright.fabric.plugins.module_utils.topology.judge import judge_cabling, untold_rails
from ansible_collections.railwright.fabric.plugins.module_utils.topology.layout import lay_out
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import Topology
from ansible_collections.railwright.fabric.plugins.module_utils.topology.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.topology.summary import summarise
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.saved_topology import SIZE_LIMIT
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from railwright.inspection.kind import Kind, Saved
from railwright.inspection.reading import opened

_MARKS = ("# Topology file: generated on", "# Railwright baseline")
_MARK = re.compile(r'# Topology file: generated on|vendid=0x|(?:Switch|Ca|Hca|Rt)\s*\d+\s+"')


def read_topology(name: str) -> Topology:
    """For the commands that take a topology among other things."""
    with opened(name) as source:
        source.take(SIZE_LIMIT, "a topology")
        return parse_topology(source.lines())


def _recognise(lines: list[str]) -> int:
    return 2 if any(HEADER.match(line) or line.startswith(_MARKS) for line in map(str.strip, lines)) else 0


def _judge(saved: Saved) -> Report:
    return judge_fabric("topology", parse_topology(saved.lines()), saved)


def judge_fabric(kind: str, topology: Topology, saved: Saved) -> Report:
    settings = parse_settings(saved.role("topology"))
    accepted = _accepted(settings.baseline) if settings.baseline else None
    verdict = judge_cabling(lay_out(topology), settings, accepted)
    verdict.note(*untold_rails(len(verdict.untold)))
    return Report(kind=kind, facts=summarise(verdict), findings=verdict.findings)


def _accepted(name: str) -> Topology:
    with opened(name) as source:
        source.take(SIZE_LIMIT, "a baseline")
        return parse_baseline(source.lines()).topology


KINDS = (Kind("topology", "The output of ibnetdiscover", _recognise, _judge, SIZE_LIMIT, _MARK),)

"""The admitted nodes' own cables: what the fabric says of them, and their place in the baseline."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ....module_utils.core.errors import InputError
from ....module_utils.core.files import write_atomically
from ....module_utils.core.findings import Finding
from ....module_utils.topology import checks
from ....module_utils.topology.acceptance import accept, judge_new_cables, with_predecessors
from ....module_utils.topology.baseline import Baseline, format_baseline, parse_baseline
from ...bridge.results import Answer
from ...inventory.hostnames import short_name
from ...inventory.saved_topology import read_saved
from ...subjects.surveyed import SurveyedHost
from ...survey.results import findings_in


@dataclass
class FabricReading:
    """Made without the baseline, by which a new adapter and an old cable's errors would be faults."""

    manager: str | None = None
    answer: Answer = field(default_factory=Answer)
    baseline_path: str = ""
    is_baseline_declared: bool = False


class Cabling:
    def __init__(self, reading: FabricReading, hosts: Mapping[str, SurveyedHost]) -> None:
        self.reading, self.hosts = reading, hosts
        dump = reading.answer.facts.get("topology", {}).get("dump")
        self.now = parse_baseline(dump.split("\n")) if dump else None

    def judge(self, host: str) -> list[Finding]:
        """A fault elsewhere in the fabric is not this node's. What could not be read anywhere may be."""
        findings = [each for each in findings_in(self.reading.answer, None) if each.check != checks.BASELINE.name]
        unread = [each for each in findings if each.status == "unknown" and not each.host]
        if self.now is None:
            return unread or [checks.DISCOVERY("unknown", "The fabric was not read, so the node's cables were not.")]
        if not (adapters := self._adapters(host)):
            return [checks.HOST_CABLE("fault", "None of the node's adapters is on the fabric.")]
        nodes = [self.now.topology.nodes[guid] for guid in adapters]
        names = {host, *(node.identity.host for node in nodes if node.identity)}
        ports = re.compile(rf"(?<!\S)({'|'.join(re.escape(node.name) for node in nodes)})(?!\S)")
        own = [each for each in findings if each.host in names or ports.search(each.subject or "")]
        return [*own, *unread, *self._against_baseline(host)]

    def accept(self, hosts: Iterable[str]) -> bool:
        """Whether the baseline has changed."""
        if self.now is None or self.accepted is None:
            return False
        new = accept(self.accepted, self.now, set().union(*map(self._devices, hosts)))
        if _cables(new) == _cables(self.accepted):
            return False
        try:
            write_atomically(Path(self.reading.baseline_path), format_baseline(new).encode())
        except OSError as error:
            raise InputError(f"Cannot write {self.reading.baseline_path}: {error.strerror}.") from error
        return True

    @cached_property
    def accepted(self) -> Baseline | None:
        text = read_saved(Path(self.reading.baseline_path))
        if text is None and self.reading.is_baseline_declared:
            raise InputError(f"{self.reading.baseline_path} does not exist.")
        return None if text is None else parse_baseline(text.split("\n"))

    def _against_baseline(self, host: str) -> list[Finding]:
        try:
            accepted = self.accepted
        except InputError as error:
            return [checks.BASELINE("unknown", f"The baseline cannot be used. {error}")]
        if accepted is None or self.now is None:
            return []
        devices = self._devices(host)
        try:
            accept(accepted, self.now, devices)
        except InputError as error:
            return [checks.BASELINE("fault", str(error))]
        return [replace(each, host=host) for each in judge_new_cables(accepted.topology, self.now.topology, devices)]

    def _adapters(self, host: str) -> set[int]:
        """By the GUIDs that the node gave, since a description may be another host's."""
        guids = {int(guid, 16) for guid in self.hosts[host].facts.get("node", {}).get("port_guids", ())}
        hcas = self.now.topology.hcas if self.now else []
        return {hca.guid for hca in hcas if not guids.isdisjoint(hca.port_guids.values())}

    def _devices(self, host: str) -> set[int]:
        if self.now is None or self.accepted is None:
            return set()
        old, now = self.accepted.topology, self.now.topology
        adapters, others = self._adapters(host), {short_name(name) for name in self.hosts if name != host}
        described = {identity.host for guid in adapters if (identity := now.nodes[guid].identity)}
        names = {host, *(name for name in described if short_name(name) not in others)}
        return with_predecessors(old, now, adapters, names)


def _cables(baseline: Baseline) -> object:
    """With the errors that they have counted, but without the LIDs, which come and go."""
    counted = {end: values for end, values in (baseline.counters.ports if baseline.counters else {}).items() if values}
    return dict(baseline.topology.cables()), counted

"""What a host knows of one of a GPU node's subjects."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..core.assessment import Assessment
from ..core.host import Host
from .hardware import Hardware
from .keeping import kept


class NodeSubject(NamedTuple):
    name: str
    parse_settings: Callable[[Mapping[str, Any]], Any]
    assess: Callable[..., Assessment]
    changes: bool
    reads_deeply: bool

    def read(self, host: Host, options: Mapping[str, Any], hardware: Hardware, deep: bool = False) -> Assessment:
        """For drift and roles: also what the node keeps of these options for its own check and its next boot."""
        if not self.changes:
            return self.judge(host, options, hardware, deep)
        return kept(host, self.name, options, lambda given: self.judge(host, given, hardware, deep))

    def judge(self, host: Host, options: Mapping[str, Any], hardware: Hardware, deep: bool = False) -> Assessment:
        return self.assess(host, self.parse_settings(options), hardware, *([deep] if self.reads_deeply else []))

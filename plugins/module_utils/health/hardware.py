"""The GPUs and rails that a node is expected to have. With no peers to compare with, it compares with its own past."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..core.findings import Finding
from ..node import saved
from ..node.hardware import Hardware
from . import checks
from .settings import HealthSettings

PATH = saved.path_of("hardware")
_NOUNS = {"gpus": "GPUs", "rails": "rail ports", "rate": "Gb/s on its fastest rail"}


def measure(hardware: Hardware) -> dict[str, float]:
    ports = [port for rail in hardware.used_rails for port in hardware.ports_of(rail)]
    rates = [port.rate or 0 for port in ports if port.state == "active"]
    return {"gpus": len(hardware.tree.gpus), "rails": len(ports), "rate": max(rates, default=0)}


def expected(earlier: Mapping[str, Any], hardware: Hardware, settings: HealthSettings) -> dict[str, float]:
    """What a node has lost is never taken for its new standard, unless the inventory says so."""
    most = {name: max(now, _number(earlier.get(name))) for name, now in measure(hardware).items()}
    declared = {"gpus": settings.gpus, "rails": settings.rails}
    return {**most, **{name: count for name, count in declared.items() if count is not None}}


def judge_hardware(hardware: Hardware, wanted: Mapping[str, Any], *, has_declared_rate: bool) -> list[Finding]:
    """A declared rate is for gpudirect.port to judge, and so is a node with no active rail."""
    findings = [
        checks.HARDWARE(
            "fault",
            f"The node has fewer {_NOUNS[name]} than it should.",
            subject=name,
            expected=f"{_number(wanted.get(name)):g}",
            actual=f"{now:g}",
        )
        for name, now in measure(hardware).items()
        if now < _number(wanted.get(name)) and not (name == "rate" and (has_declared_rate or not now))
    ]
    return findings or [checks.HARDWARE("ok", "The node has the GPUs and rails that it should.")]


def _number(value: Any) -> float:
    return value if isinstance(value, (int, float)) else 0

"""A host as the judges that compare hosts see it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass
class SurveyedHost:
    groups: list[str]
    rack: str | None = None
    # By subject. A subject that could not be read is missing, and already has a finding that says so.
    facts: dict[str, Any] = field(default_factory=dict)


def facts_about(subject: str, hosts: Mapping[str, SurveyedHost]) -> dict[str, Any]:
    """One subject's facts, by the hosts that have them."""
    return {name: host.facts[subject] for name, host in hosts.items() if subject in host.facts}

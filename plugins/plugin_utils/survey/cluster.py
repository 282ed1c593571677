"""What a playbook hands the runner for an export."""

from __future__ import annotations

from dataclasses import dataclass, field

from .leaves import NodeIdentity


@dataclass
class Member:
    """A GPU node."""

    rack: str | None = None
    scheduler: str | None = None
    scheduler_name: str | None = None
    identity: NodeIdentity = field(default_factory=NodeIdentity)
    # A value that may be a secret is None.
    nccl: dict[str, str | None] = field(default_factory=dict)


@dataclass
class Cluster:
    members: dict[str, Member]
    baseline: str | None = None
    # The live fabric, or else what went wrong in reading it.
    dump: str | None = None
    problems: list[str] = field(default_factory=list)

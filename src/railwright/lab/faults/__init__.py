"""Things that go wrong on a cluster. A module of this package joins in by defining `FAULTS`."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from railwright.lab.discovery import exported
from railwright.lab.errors import LabUsageError
from railwright.lab.options import FLAVOURS

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster


def gpu_nodes(lab: Cluster) -> list[str]:
    return [host.name for host in lab.hosts_with_role("gpu")]


def subnet_managers(lab: Cluster) -> list[str]:
    return [host.name for host in lab.hosts_with_role("sm")]


def switches(lab: Cluster) -> list[str]:
    return [switch.name for switch in lab.fabric.switches]


@dataclass(frozen=True)
class Fault:
    name: str
    summary: str
    inject: Callable[[Cluster, str], str]
    """Takes the target's name, and returns a sentence that says what was done."""
    mend: Callable[[Cluster, str], str] | None = None
    """Undoes a fault that would need a person. None if `railwright apply` fixes the fault."""
    targets: Callable[[Cluster], Sequence[str]] = gpu_nodes
    """The hosts or switches that can have it; the first is the default."""
    flavours: tuple[str, ...] = FLAVOURS
    in_light_lab: bool = False
    mend_targets: Callable[[Cluster], Sequence[str]] | None = None
    """For a fault that changes its own list of targets."""

    def choose_target(self, lab: Cluster, wanted: str | None, *, mending: bool = False) -> str:
        if lab.options.flavour not in self.flavours:
            raise LabUsageError(f"{self.name} needs a lab of the {' or '.join(self.flavours)} flavour.")
        if lab.options.light and not self.in_light_lab:
            raise LabUsageError(f"{self.name} needs a full lab; this one was started with --light.")
        targets = self.mend_targets(lab) if mending and self.mend_targets else self.targets(lab)
        if not targets:
            raise LabUsageError(f"Nothing in this lab can have {self.name} at present.")
        if wanted is not None and wanted not in targets:
            listed = ", ".join(targets[:8]) + (", ..." if len(targets) > 8 else "")
            raise LabUsageError(f"{self.name} does not apply to {wanted}. Choose from: {listed}")
        return wanted or targets[0]


def all_faults() -> dict[str, Fault]:
    faults: list[Fault] = [fault for group in exported(__name__, "FAULTS") for fault in group]
    return {fault.name: fault for fault in sorted(faults, key=lambda fault: fault.name)}


def find_fault(name: str) -> Fault:
    faults = all_faults()
    if name not in faults:
        hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, faults, n=1))
        raise LabUsageError(f"Unknown fault {name!r}.{hint} `railwright lab faults` lists them.")
    return faults[name]

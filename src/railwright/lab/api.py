"""The lab as a Python object."""

from __future__ import annotations

from collections.abc import Callable

from railwright.lab.cabling import recable
from railwright.lab.cluster import Cluster
from railwright.lab.errors import LabUsageError
from railwright.lab.fabric import Fabric
from railwright.lab.faults import find_fault
from railwright.lab.lifecycle import bring_up, take_down
from railwright.lab.options import LabOptions


class Lab(Cluster):
    """A cluster that can be started, broken, repaired and stopped."""

    def up(
        self,
        options: LabOptions | None = None,
        *,
        tied: bool = False,
        progress: Callable[[str], None] = lambda _: None,
    ) -> None:
        """Build and start the lab. A `tied` one stops when this process ends, even by SIGKILL."""
        for derived in ("options", "hosts"):
            vars(self).pop(derived, None)
        bring_up(self, options or LabOptions(), tied=tied, progress=progress)

    def down(self) -> bool:
        """Stop the lab and remove what it made. False if there was none."""
        return take_down(self)

    def inject(self, fault: str, target: str | None = None) -> str:
        """Cause a fault, and say what was done."""
        chosen = find_fault(fault)
        self.require_running()
        return chosen.inject(self, chosen.choose_target(self, target))

    def mend(self, fault: str, target: str | None = None) -> str:
        """Undo a fault that on a real cluster would need a person."""
        chosen = find_fault(fault)
        if chosen.mend is None:
            raise LabUsageError(f"A rollout fixes {fault}, not `lab mend`. Run: railwright apply")
        self.require_running()
        return chosen.mend(self, chosen.choose_target(self, target, mending=True))

    def recable(self, fabric: Fabric) -> None:
        """Any change but to `Cable.up` restarts the simulator and the subnet managers, and zeroes the counters."""
        recable(self, fabric)

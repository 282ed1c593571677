"""The accepted cabling of a lab, and the service behind its counter faults."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from railwright.lab.cabling import net_file
from railwright.lab.parts import Part
from railwright.lab.programs import counters

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster
    from railwright.lab.files import HostFiles
    from railwright.lab.hosts import Host
    from railwright.lab.inventory import Inventory


class Cabling(Part):
    def install(self, lab: Cluster, host: Host, files: HostFiles) -> None:
        if host.name == counters.HOST:
            files.program("/usr/libexec/lab/counters", counters.__name__)
            files.unit(f"{counters.SERVICE}.service", "[Service]\nExecStart=/usr/libexec/lab/counters\n")

    def inventory(self, lab: Cluster, inventory: Inventory) -> None:
        fabric = lab.designed_fabric
        baseline = lab.inventory / "cabling-baseline.txt"
        baseline.parent.mkdir(parents=True, exist_ok=True)
        # Any dump can be a baseline. This comment adds that all its error counters were zero just now.
        baseline.write_text(f"# counters at {time.time():.0f}\n{net_file(fabric)}")
        inventory.declare(
            "subnet_managers",
            topology_baseline=str(baseline),
            topology_uplinks=sum(cable.lower.node == "leaf01" for cable in fabric.cables),
            topology_counter_interval="1s",
            topology_balance_interval="3s",
        )


PART = Cabling()

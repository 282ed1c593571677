"""What a node that drains itself needs of its scheduler: its own state, a count of the others, and a turn."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Optional

from ..rollout.kubernetes import Kubernetes, parse_time
from ..rollout.schedulers import Node, Slurm, parse_slurm_nodes, slurm_gpu_nodes

# The name of a lock that ends by itself, so that no dead node can keep it.
_TURN = "railwright-node-turn"
_TURN_SECONDS = 60


class SlurmFleet(Slurm):
    fix = "Check that scontrol works on the node, with the PATH and SLURM_CONF of rollout_scheduler_env."

    def own_node(self, hostname: str) -> Optional[Node]:
        """Every node asks at every check, so the whole list is fetched only where Slurm has another name for it."""
        name = os.environ.get("SLURMD_NODENAME") or hostname.partition(".")[0]
        shown = parse_slurm_nodes(self.host.run(["scontrol", "--all", "--oneliner", "show", "node", name]).stdout)
        return shown.get(name) or self.query([hostname]).get(hostname)

    def census(self) -> tuple[dict[str, Node], int]:
        """All nodes, and how many have GPUs."""
        shown = self.host.run(["scontrol", "--all", "--oneliner", "show", "nodes"], check=True).stdout
        return parse_slurm_nodes(shown), len(slurm_gpu_nodes(shown))

    @contextlib.contextmanager
    def turn(self, name: str) -> Iterator[Optional[str]]:
        """Yields None, or why the turn is not this node's. Slurm lets only one reservation have a name."""
        reservation = f"ReservationName={_TURN}"
        terms = ("StartTime=now", "Duration=1", "Users=root", "Flags=MAINT,IGNORE_JOBS", f"Nodes={name}")
        taken = self.host.run(["scontrol", "create", "reservation", reservation, *terms])
        if taken.returncode != 0:
            yield taken.last_line
            return
        try:
            yield None
        finally:
            self.host.run(["scontrol", "delete", reservation])


class KubernetesFleet(Kubernetes):
    fix = "Check that kubectl works on the node, with the PATH and KUBECONFIG of rollout_scheduler_env."

    def own_node(self, hostname: str) -> Optional[Node]:
        return self.nodes(hostname.lower()).get(hostname.lower()) or self.query([hostname]).get(hostname)

    def census(self) -> tuple[dict[str, Node], int]:
        nodes = self.nodes()
        return nodes, sum(node.gpus > 0 for node in nodes.values())

    @contextlib.contextmanager
    def turn(self, name: str) -> Iterator[Optional[str]]:
        """A Lease, which the server lets only one node make, or replace from the version that it has read."""
        leases = self.objects("leases", f"--field-selector=metadata.name={_TURN}")
        held = leases[0]["spec"] if leases else {}
        if held.get("holderIdentity") and time.time() < parse_time(held["acquireTime"]) + _TURN_SECONDS:
            yield f"{held['holderIdentity']} has it"
            return
        now = f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%S.%f}Z"
        lease = {
            **(
                leases[0]
                if leases
                else {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": _TURN}}
            ),
            "spec": {"holderIdentity": name, "acquireTime": now, "leaseDurationSeconds": _TURN_SECONDS},
        }
        how = ("--validate=false", "--output=json", "--filename=-")
        taken = self.kubectl("replace" if leases else "create", *how, given=lease)
        if taken.returncode != 0:
            yield taken.last_line
            return
        try:
            yield None
        finally:
            self.kubectl("replace", *how, given={**json.loads(taken.stdout), "spec": {}})

"""The real Kubernetes API server, with a Node object for each GPU node of its racks."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from railwright.lab.kubernetes.access import HELPER, Access
from railwright.lab.kubernetes.programs import fetch_programs
from railwright.lab.locking import wait_until
from railwright.lab.parts import Helper, Part

if TYPE_CHECKING:
    from pathlib import Path

    from railwright.lab.cluster import Cluster
    from railwright.lab.hosts import Host
    from railwright.lab.inventory import Inventory
    from railwright.lab.options import LabOptions

GROUP = "kubernetes_nodes"


class Kubernetes(Part):
    order = 20

    def wanted(self, options: LabOptions) -> bool:
        return "kubernetes" in options.schedulers

    def fetch(self, progress: Callable[[str], None]) -> None:
        fetch_programs(progress)

    def prepare(self, lab: Cluster) -> None:
        Access(lab.layout).create()

    def helpers(self, lab: Cluster) -> Sequence[Helper]:
        return [Helper(HELPER, "railwright.lab.kubernetes.control_plane")]

    def mounts(self, lab: Cluster, host: Host) -> Mapping[Path, Path]:
        """So that the inventory's two paths hold on a node as they do on the controller."""
        access = Access(lab.layout)
        return {access.program: access.program, access.config: access.inner_config} if host.role == "gpu" else {}

    def inventory(self, lab: Cluster, inventory: Inventory) -> None:
        access = Access(lab.layout)
        access.write_config(access.config, lab.helper_port(HELPER))
        for node in lab.nodes_under("kubernetes"):
            inventory.add_host(GROUP, node.name)
        inventory.declare(
            GROUP,
            rollout_scheduler="kubernetes",
            rollout_scheduler_host="localhost",
            rollout_scheduler_env=access.environment,
        )

    def ready(self, lab: Cluster) -> None:
        access = Access(lab.layout)

        def answers(path: str) -> bool:
            return access.kubectl("get", "--raw", path, check=False).returncode == 0

        wait_until(lambda: answers("/readyz") and answers("/api/v1/namespaces/default"), "the Kubernetes API server")
        nodes = {"apiVersion": "v1", "kind": "List", "items": [_node(node) for node in lab.nodes_under("kubernetes")]}
        access.kubectl("create", "--filename=-", stdin=json.dumps(nodes))


def _node(host: Host) -> dict[str, Any]:
    resources = {"cpu": "16", "pods": "110", "nvidia.com/gpu": str(len(host.rails))}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": host.name, "labels": {"kubernetes.io/hostname": host.name}},
        "status": {
            "capacity": resources,
            "allocatable": resources,
            "addresses": [{"type": "Hostname", "address": host.name}],
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
        },
    }


PART = Kubernetes()

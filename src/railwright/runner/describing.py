"""The runs behind `railwright export`."""

import json
from collections.abc import Mapping
from typing import Any

from ansible_collections.railwright.fabric.plugins.module_utils.topology.ibnetdiscover import parse_topology
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import Topology
from ansible_collections.railwright.fabric.plugins.plugin_utils import records
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge import requests
from ansible_collections.railwright.fabric.plugins.plugin_utils.survey.cluster import Cluster

from .jobs import run_watched
from .options import AnsibleOptions
from .playbook import NoVerdictError

_CABLES_ONLY = {"drift_deep": False, "topology_counters": False, "topology_balance": False}


def read_inventory(ansible: AnsibleOptions, *, nccl: bool = False) -> Cluster:
    """Contacts no host."""
    return _run("describe", ansible, requests.describe_cluster("nccl" if nccl else "inventory"))


def read_fabric(ansible: AnsibleOptions) -> tuple[Topology, Cluster]:
    variables = {**requests.describe_cluster("fabric"), **requests.WITH_TOPOLOGY, **_CABLES_ONLY}
    cluster = _run("describe_live", ansible, variables)
    if cluster.dump is None:
        causes = cluster.problems or ["No host of subnet_managers ran ibnetdiscover."]
        fix = "Fix that, or run ibnetdiscover on any host of the fabric and give its output with --topology."
        raise NoVerdictError("\n".join(["The whole fabric could not be read, so nothing was written.", *causes, fix]))
    return parse_topology(cluster.dump.split("\n")), cluster


def _run(playbook: str, ansible: AnsibleOptions, variables: Mapping[str, Any]) -> Cluster:
    return records.load(Cluster, json.loads(run_watched(playbook, ansible, variables).result("railwright_cluster")))

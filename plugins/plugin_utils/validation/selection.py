"""Which nodes a validation uses, where it starts their jobs, and what hardware its pass marks are for."""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils.core.findings import Finding, Status
from ...module_utils.core.values import natural_order
from ...module_utils.validation import checks
from ..bridge.results import Results
from ..bridge.task import Task
from ..inventory.site import Site
from ..rollout.settings import host_settings, scheduler_settings
from ..survey.results import findings_in
from .options import options


@dataclass
class Selection:
    # That of the first node, whose scheduler starts the jobs.
    site: Site
    # The role's options, completed with the values that the nodes reported.
    options: dict[str, Any]
    # The inventory's name for each of the scheduler's. Neighbours in a rack are neighbours here.
    nodes: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    @property
    def launcher_host(self) -> str | None:
        declared: str | None = self.options["launcher_host"]
        return declared or next(iter(self.nodes.values()), None)


def select_nodes(task: Task, hosts: Sequence[str], *, gate: bool) -> Selection:
    site = task.site if task.site.host in hosts or not hosts else task.site.of(hosts[0])
    selection, scheduler = Selection(site, options(site)), scheduler_settings(site).scheduler
    results = Results(task)
    usable: dict[str, Mapping[str, Any]] = {}
    for host in sorted(
        hosts, key=lambda name: (natural_order(str(task.site.of(name).get("rack"))), natural_order(name))
    ):
        answer = results.benchmark_node(host)
        node = answer.facts.get("benchmark")
        if node is None:
            selection.findings += findings_in(answer, host)
        elif scheduler_settings(task.site.of(host)).scheduler != scheduler:
            message, fix = f"Not tested: it is not under {scheduler}.", "Validate each scheduler's nodes with --limit."
            selection.findings.append(checks.NODES("unknown", message, fix=fix, host=host))
        elif node["busy"]:
            selection.findings.append(checks.NODES("unknown", "Not tested: a process is using its GPUs.", host=host))
        elif not (node["gpus"] or selection.options["gpus_per_node"]):
            selection.findings.append(checks.NODES("unknown", "Not tested: it shows no GPU.", host=host))
        else:
            usable[host] = node
    if usable:
        _take_alike(selection, task, usable, "advice" if gate else "unknown")
    return selection


def _take_alike(
    selection: Selection, task: Task, nodes: Mapping[str, Mapping[str, Any]], status_of_others: Status
) -> None:
    """A job needs the same GPU count on every node. The majority decides, so a broken node sets no pass mark."""
    declared = selection.options["gpus_per_node"]
    gpus = max(statistics.multimode(node["gpus"] for node in nodes.values()))
    alike = {host: node for host, node in nodes.items() if declared or node["gpus"] == gpus}
    for host in (host for host in nodes if host not in alike):
        message = f"Not tested: it has {nodes[host]['gpus']} GPUs, and most have {gpus}."
        fix = "If that is by design, validate each kind of node by itself, with --limit."
        selection.findings.append(checks.NODES(status_of_others, message, fix=fix, host=host))
    selection.nodes = {host_settings(task.site.of(host)).scheduler_name: host for host in alike}
    for option, fact in (("gpus_per_node", "gpus"), ("rails_per_node", "rails"), ("link_gbps", "link_gbps")):
        reported = statistics.multimode(node[fact] for node in alike.values() if node[fact])
        selection.options[option] = selection.options[option] or max(reported, default=None)
    if selection.options["link_gbps"] is None:
        message = "No node shows an active InfiniBand rail, so no pass mark can be derived from the link rate."
        selection.findings.append(
            checks.BANDWIDTH(
                "unknown", message, fix="Set validate_link_gbps, or find out why the rails are down: railwright drift"
            )
        )

"""Matches the nodes of the fabric and of the scheduler with the inventory's: by GUID, or else by name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...module_utils.core.findings import Finding, Status
from ...module_utils.topology.defects import commonest
from ...module_utils.topology.model import MANAGEMENT_PORTS
from ..inventory.hostnames import Names, hosts_by, parse_names, short_name
from ..plaintext import first_few
from ..subjects.surveyed import SurveyedHost, facts_about
from . import checks

Hosts = Mapping[str, SurveyedHost]


class FabricPort(NamedTuple):
    guid: str
    leaf: str
    # The host that its adapter's description names.
    host: str | None


class Matching:
    def __init__(self, hosts: Hosts, inventory: Hosts) -> None:
        self.hosts, self.inventory = hosts, inventory
        self.nodes = facts_about("node", hosts)
        leaves: list[dict[str, Any]] = next(
            (each["hca_ports"] for each in facts_about("topology", hosts).values() if "hca_ports" in each), []
        )
        self.has_fabric = bool(leaves) and all("hosts" in leaf for leaf in leaves)
        self.ports = [
            FabricPort(guid, leaf["leaf"], leaf.get("hosts", {}).get(port))
            for leaf in leaves
            for port, guid in leaf["ports"].items()
        ]
        with_ports = (*self.nodes.items(), *facts_about("opensm", hosts).items())
        self.by_guid = {guid: name for name, facts in with_ports for guid in facts.get("port_guids", ())}
        hostnames = {name: short_name(facts["hostname"]) for name, facts in self.nodes.items() if facts.get("hostname")}
        self.by_name = {**hosts_by(hostnames), **hosts_by({name: short_name(name) for name in inventory})}

    def with_inventory_names(self, findings: Sequence[Finding]) -> list[Finding]:
        """The fabric's findings name a node as its adapters do."""
        owners: dict[str | None, set[str]] = defaultdict(set)
        for port in (port for port in self.ports if port.host and port.guid in self.by_guid):
            owners[port.host].add(self.by_guid[port.guid])

        def renamed(finding: Finding) -> Finding:
            if not finding.host or finding.host in self.inventory or not finding.check.startswith("topology."):
                return finding
            names = sorted(owners[finding.host]) or self.by_name.get(short_name(finding.host), [])
            return replace(finding, host=names[0]) if len(names) == 1 else finding

        return [renamed(finding) for finding in findings]

    def judge(
        self, in_scheduler: Mapping[str, str | None], foreign: Collection[str], is_fabric_only: bool
    ) -> list[Finding]:
        """For a run that tried every host. `in_scheduler` has the nodes that no inventory name was found for."""
        listed = [name for name, host in self.inventory.items() if "gpu_nodes" in host.groups]
        status: Status = "advice" if is_fabric_only else "unknown"
        others, unread = parse_names(foreign), [name for name in listed if name not in self.nodes]
        findings = [
            checks.LISTED(
                status, "The scheduler has a GPU node that the inventory lacks.", subject="scheduler", host=name
            )
            for name, hostname in in_scheduler.items()
            if not any(self._is_known(each, others) for each in (name, hostname or name))
        ]
        findings += self._on_fabric(status, others, unread) if self.has_fabric else []
        if not findings and self.has_fabric and listed and not unread:
            findings.append(checks.LISTED("ok", "The inventory has every GPU node that is on the fabric."))
        return [replace(finding, fleet=True) for finding in findings]

    def _is_known(self, name: str, others: Names) -> bool:
        return short_name(name) in self.by_name or name in others or short_name(name) in others

    def _on_fabric(self, status: Status, others: Names, unread: Sequence[str]) -> Iterator[Finding]:
        """A host counts as a GPU node if it has more ports than storage has, or as many as most nodes."""
        named = hosts_by({port.guid: port.host for port in self.ports if port.host})
        usual = commonest(len(node["rails"]) for node in self.nodes.values() if node.get("rails"))
        usual = usual or commonest(len(guids) for guids in named.values() for _ in guids) or 1
        unclaimed = {port.guid: port for port in self.ports if port.guid not in self.by_guid}
        unclaimed = {guid: port for guid, port in unclaimed.items() if guid not in others and port.leaf not in others}
        strangers = [
            name
            for name, guids in hosts_by({guid: port.host for guid, port in unclaimed.items() if port.host}).items()
            if len(guids) >= min(usual, MANAGEMENT_PORTS + 1)
            # A name proves nothing against a host whose own GUIDs were read: an image may be cloned with it.
            and (not self._is_known(name, others) or self._is_read_by_guid(name, others))
        ]
        # A node that was not read, and that the fabric does not know by its name, may be any one of them.
        described = {short_name(name) for name in named}
        untied = sum(short_name(name) not in described for name in unread)
        if len(strangers) > untied:
            message = f"The fabric has a GPU node that the inventory lacks{', or that was not read' * bool(untied)}."
            yield from (checks.LISTED(status, message, subject="fabric", host=name) for name in strangers)
        nameless = [port for port in unclaimed.values() if not port.host]
        if len(nameless) - untied * usual >= max(usual, MANAGEMENT_PORTS + 1):
            yield checks.LISTED(
                status,
                f"{len(nameless):,} adapters have no host name, and are in no host of the inventory.",
                subject="fabric",
                actual=first_few([f"{port.guid} on {port.leaf}" for port in nameless]),
                fix="Add their nodes to gpu_nodes, or their port GUIDs or leaves to drift_foreign_nodes.",
            )

    def _is_read_by_guid(self, name: str, others: Names) -> bool:
        owners = self.by_name.get(short_name(name), ())
        return (
            name not in others and bool(owners) and all(self.nodes.get(each, {}).get("port_guids") for each in owners)
        )

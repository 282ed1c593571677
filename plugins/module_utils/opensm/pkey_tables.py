"""Declared partitions against the PKey tables that the ports really have. OpenSM skips an unknown GUID in silence."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Optional

from ..core.errors import HostError
from ..core.findings import APPLY_FABRIC, Finding
from ..core.host import Host
from ..core.values import format_guid
from ..topology.discovery import DISCOVERY_TIMEOUT, LocalPort, discover, port_arguments
from ..topology.model import Node, Topology
from . import checks
from .managers import ask_master
from .partitions import DEFAULT_PKEY, FULL_MEMBER, Partition

# Without a deep run, about this many members of each partition are asked, spread over all.
SAMPLE = 64
_AT_ONCE = 4
# The members that a word stands for. Switches and aggregation nodes carry no job, and are asked only by GUID.
_ALL_ADAPTERS = ("ALL", "ALL_CAS")


class Port(NamedTuple):
    node: Node
    lid: int


def assess_partitions(
    host: Host,
    partitions: Sequence[Partition],
    local: Optional[LocalPort],
    *,
    deep: bool,
    is_pending: bool,
    timeout: float = DISCOVERY_TIMEOUT,
) -> list[Finding]:
    """`is_pending` says that a rollout has yet to load the partitions."""
    try:
        topology = discover(host, local, timeout)
    except HostError as error:
        return [checks.PARTITIONS("unknown", str(error), fix="See why on a subnet manager: sudo ibnetdiscover")]
    ports = {
        guid: Port(node, node.lids.get(number, 0))
        for node in topology.nodes.values()
        for number, guid in node.port_guids.items()
    }
    findings = [finding for partition in partitions for finding in _absent(partition, ports, topology)]
    master = ask_master(host, local)
    members = {partition: _members(partition, ports, master.guid if master else None) for partition in partitions}
    asked = sorted({guid for own in members.values() for guid in sorted(own)[:: 1 if deep else len(own) // SAMPLE + 1]})
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        tables = dict(zip(asked, pool.map(lambda guid: _read_table(host, local, ports[guid].lid), asked)))
    for partition, own in members.items():
        for guid in sorted(own.keys() & tables.keys()):
            findings += _judge_table(
                partition, f"{ports[guid].node.name} ({format_guid(guid)})", own[guid], tables[guid], is_pending
            )
    total = len({guid for own in members.values() for guid in own})
    return findings or [checks.PARTITIONS("ok", f"The PKey tables of {len(asked)} of {total} member ports are right.")]


def parse_table(text: str) -> Optional[set[int]]:
    """From `smpquery pkeys`."""
    rows = re.findall(r"(?m)^\s*[0-9]+:((?: 0x[0-9a-f]{4})+)", text)
    return {int(word, 16) for row in rows for word in row.split()} if "pkeys capacity" in text else None


def _read_table(host: Host, local: Optional[LocalPort], lid: int) -> Optional[set[int]]:
    try:
        return parse_table(host.run(["smpquery", *port_arguments(local), "pkeys", str(lid)]).stdout) if lid else None
    except HostError:
        return None


def _members(partition: Partition, ports: Mapping[int, Port], master: Optional[int]) -> dict[int, bool]:
    """Whether each is a full member. In the rule the full members come last, and so win."""
    members: dict[int, bool] = {}
    adapters = [guid for guid, port in ports.items() if port.node.kind == "hca"]
    for is_full, names in ((False, partition.limited_members), (True, partition.members)):
        members.update(dict.fromkeys(adapters if set(names) & set(_ALL_ADAPTERS) else (), is_full))
        members.update({guid: is_full for guid in _guids(names) if guid in ports})
    # OpenSM also makes the master a full member of the default partition.
    if master is not None and master in members and ("SELF" in partition.members or partition.pkey == DEFAULT_PKEY):
        del members[master]
    return members


def _guids(names: Sequence[str]) -> list[int]:
    return [int(name, 16) for name in names if name.startswith("0x")]


def _absent(partition: Partition, ports: Mapping[int, Port], topology: Topology) -> Iterator[Finding]:
    for guid in (guid for guid in _guids([*partition.limited_members, *partition.members]) if guid not in ports):
        subject, node = format_guid(guid), topology.nodes.get(guid)
        if node:
            yield checks.PARTITIONS(
                "fault",
                f"The partition {partition.name} lists a node GUID. OpenSM takes port GUIDs only, and skips it.",
                subject=subject,
                expected=" or ".join(map(format_guid, node.port_guids.values())),
                fix="Write the port GUID in opensm_partitions. ibstat shows both.",
                blocks=("opensm",),
            )
        else:
            yield checks.PARTITIONS(
                "unknown" if topology.partial else "fault",
                f"The partition {partition.name} lists a GUID that is on no port that answered.",
                subject=subject,
                fix="Correct it in opensm_partitions, or bring that port up. For a virtual port, write a waiver.",
            )


def _judge_table(
    partition: Partition, port: str, is_full: bool, table: Optional[set[int]], is_pending: bool
) -> list[Finding]:
    if table is None:
        fix = "Check that the port is active. If keys protect the fabric, opensm.lockout says what to set."
        return [checks.PARTITIONS("unknown", "A port's PKey table could not be read.", subject=port, fix=fix)]
    expected = "full" if is_full else "limited"
    actual = "full" if partition.pkey | FULL_MEMBER in table else "limited" if partition.pkey in table else "none"
    if actual == expected:
        return []
    return [
        checks.PARTITIONS(
            "drift" if is_pending else "fault",
            f"A port does not have its declared membership of the partition {partition.name}.",
            subject=port,
            expected=expected,
            actual=actual,
            fix=APPLY_FABRIC if is_pending else None,
        )
    ]

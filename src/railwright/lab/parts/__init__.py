"""Parts put software on the hosts. A module of this package joins in by defining `PART`."""

from __future__ import annotations

import socket
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from railwright.lab.discovery import exported

if TYPE_CHECKING:
    from pathlib import Path

    from railwright.lab.cluster import Cluster
    from railwright.lab.files import HostFiles
    from railwright.lab.hosts import Host
    from railwright.lab.inventory import Inventory
    from railwright.lab.options import LabOptions

HELPER_SOCKET_FD = 3
# The hosts' network namespace, which a helper may enter.
LAB_NETWORK_FD = 4


@dataclass(frozen=True)
class Helper:
    """A server beside the controller: `python -m MODULE LAB_DIRECTORY ARGUMENTS...`, restarted if it dies.

    It gets its listening socket from `helper_socket()`; clients get the port from `Cluster.helper_port(name)`.
    """

    name: str
    module: str
    arguments: tuple[str, ...] = ()


def helper_socket() -> socket.socket:
    return socket.socket(fileno=HELPER_SOCKET_FD)


class Part:
    """Override the hooks that are needed. They are listed in the order in which `Lab.up` calls them."""

    order = 50
    """Lower goes first, so a later part may replace an earlier one's files. The lab's own are below 50."""

    def wanted(self, options: LabOptions) -> bool:
        return not options.light

    def packages(self, options: LabOptions) -> Sequence[str]:
        """Debian packages, whose /usr every host then sees."""
        return ()

    def fetch(self, progress: Callable[[str], None]) -> None:
        """Put into the cache what Debian does not have."""

    def prepare(self, lab: Cluster) -> None:
        """Once, before any host exists: the place to fill `lab.shared`."""

    def install(self, lab: Cluster, host: Host, files: HostFiles) -> None:
        """Once for each host, before its first boot."""

    def helpers(self, lab: Cluster) -> Sequence[Helper]:
        return ()

    def boot(self, lab: Cluster, host: Host, files: HostFiles) -> None:
        """At every boot of a host, before its first process."""

    def mounts(self, lab: Cluster, host: Host) -> Mapping[Path, Path]:
        """By their paths on the host, single files of the machine that it sees read-only."""
        return {}

    def inventory(self, lab: Cluster, inventory: Inventory) -> None:
        """Add hosts and variables. The helpers' ports are known by now."""

    def ready(self, lab: Cluster) -> None:
        """Every host has booted: wait here until the part is usable."""

    def simulator_restarted(self, lab: Cluster) -> None:
        """Programs that were attached to the old simulator have to attach again."""


def parts_for(options: LabOptions) -> list[Part]:
    parts: list[Part] = exported(__name__, "PART")
    return sorted((part for part in parts if part.wanted(options)), key=lambda part: part.order)

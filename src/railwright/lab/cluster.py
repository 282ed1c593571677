"""What parts, faults and stand-in programs see of the lab. Hosts load this at every start, so it imports little."""

from __future__ import annotations

import json
import subprocess
from functools import cached_property
from pathlib import Path
from typing import Any

from railwright.lab.errors import LabError, LabUsageError
from railwright.lab.fabric import Fabric, plan_fabric
from railwright.lab.files import HostFiles
from railwright.lab.hosts import Host, Role, plan_hosts
from railwright.lab.layout import ON_HOST, Layout, default_directory
from railwright.lab.locking import is_locked, wait_until
from railwright.lab.options import LabOptions
from railwright.lab.runtime.control import Control
from railwright.lab.simulator import Simulator


class Cluster:
    """The hosts and fabric of the lab in one folder. All their state is in that folder, so any process may make one."""

    def __init__(self, directory: Path | str | None = None) -> None:
        self.directory = Path(directory or default_directory()).resolve()
        self.layout = Layout(self.directory)
        self.inventory = self.layout.inventory
        self.ssh_config = self.layout.ssh_config
        self.shared = self.layout.shared
        self.simulator = Simulator(self.layout.simulator)
        self.control = Control(self.layout.control_socket)

    @classmethod
    def here(cls) -> Cluster:
        """The lab as a program on one of its hosts sees it."""
        return cls(ON_HOST)

    @property
    def is_running(self) -> bool:
        return is_locked(self.layout.alive_lock)

    @cached_property
    def options(self) -> LabOptions:
        saved = self._read_model(self.layout.options)
        return LabOptions(**{**saved, "racks": tuple(saved["racks"]), "platforms": tuple(saved["platforms"])})

    @cached_property
    def hosts(self) -> dict[str, Host]:
        return plan_hosts(self.options)

    def host(self, name: str) -> Host:
        if name not in self.hosts:
            names = list(self.hosts)
            listed = ", ".join(names if len(names) <= 12 else [*names[:6], "...", names[-1]])
            raise LabUsageError(f"This lab has no host {name!r}. It has {listed}.")
        return self.hosts[name]

    def hosts_with_role(self, role: Role) -> list[Host]:
        return [host for host in self.hosts.values() if host.role == role]

    def nodes_under(self, *schedulers: str) -> list[Host]:
        return [host for host in self.hosts.values() if host.scheduler in schedulers]

    def files(self, host: str) -> HostFiles:
        return HostFiles(self.layout.host_root(self.host(host).name))

    def path(self, host: str, path: str) -> Path:
        return self.files(host).path(path)

    def ssh_address(self, host: str) -> tuple[str, int]:
        endpoints = self._read_model(self.layout.endpoints)
        return self.host(host).address(endpoints["network"]), endpoints["ssh_port"]

    def helper_port(self, name: str) -> int:
        return int(self._read_model(self.layout.endpoints)["helpers"][name])

    def run(
        self, host: str, command: str, *, check: bool = True, timeout: float = 60, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        """Run shell text as root, as if at the host's console: it works when SSH does not."""
        result = self.control.execute(self.host(host).name, command, stdin, timeout)
        if check and result.returncode:
            output = (result.stderr or result.stdout).strip()
            raise LabError(f"`{command}` exited {result.returncode} on {host}: {output}")
        return result

    def reboot(self, host: str) -> None:
        """Cycle the power, and wait until the host takes logins again."""
        self.control.request("power-cycle", host=self.host(host).name)
        self.wait_for_hosts(host)

    def wait_for_hosts(self, *names: str) -> None:
        """Until these hosts, or all, have finished booting."""
        timeout = 120 + len(names or self.hosts)
        wait_until(lambda: self.control.request("booted", hosts=names, timeout=timeout)["booted"], "a boot", timeout)

    def set_reachable(self, host: str, reachable: bool, *, hang: bool = False) -> None:
        """Cut or restore SSH. Open connections drop; new ones are reset or, with `hang`, never answered."""
        access = "open" if reachable else "silent" if hang else "closed"
        self.control.request("set-access", host=self.host(host).name, access=access)

    @property
    def fabric(self) -> Fabric:
        """The fabric as it is cabled now: a copy, which can be changed and given to `recable`."""
        return Fabric.from_json(self.layout.fabric.read_text())

    @property
    def designed_fabric(self) -> Fabric:
        return plan_fabric(self.options, self.hosts.values())

    def console(self, command: str) -> str:
        """Give the simulator's console one command, and return its reply."""
        return self.simulator.console(command)

    def require_running(self) -> None:
        if not self.is_running:
            raise self._not_running()

    def _read_model(self, path: Path) -> Any:
        try:
            return json.loads(path.read_text())
        except (FileNotFoundError, NotADirectoryError):
            raise self._not_running() from None

    def _not_running(self) -> LabError:
        return LabUsageError(f"No lab is running in {self.directory}. Start one with `railwright lab up`.")

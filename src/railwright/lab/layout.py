"""Where things are in a lab's folder. Hosts see part of the same folder at /lab."""

import os
from pathlib import Path

ON_HOST = Path("/lab")


def default_directory() -> Path:
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    return Path(os.environ.get("RAILWRIGHT_LAB") or state / "railwright/lab")


def scratch_parent() -> Path | None:
    """Where to make a short-lived lab's folder: in memory if there is room, as a lab is many small files.

    None leaves the choice to `tempfile`.
    """
    memory = Path("/dev/shm")
    if not os.access(memory, os.W_OK):
        return None
    usage = os.statvfs(memory)
    return memory if usage.f_bavail * usage.f_frsize > 2**30 and not usage.f_flag & os.ST_NOEXEC else None


class Layout:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.inventory = directory / "inventory"
        self.rollout_state = directory / "state"
        self.ssh_config = directory / "ssh_config"
        self.ssh = directory / "ssh"
        self.logs = directory / "logs"
        self.shared = directory / "shared"
        # What diskless nodes get over their own files at each boot, and what their boot server passes to the kernel.
        self.image = self.shared / "image"
        self.kernel_parameters = self.shared / "kernel-parameters"
        self.hosts = directory / "hosts"
        self.light_sysfs = directory / "sysfs"
        self.packages = directory / "packages"
        self.kubernetes = directory / "kubernetes"

        self.model = directory / "model"
        self.options = self.model / "options.json"
        self.fabric = self.model / "fabric.json"
        self.endpoints = self.model / "endpoints.json"

        self.run = directory / "run"
        self.alive_lock = self.run / "alive.lock"
        self.control_socket = self.run / "control"
        self.cgroup_record = self.run / "cgroup"
        self.supervisor_pid = self.run / "supervisor.pid"
        self.simulator = self.run / "simulator"

        self.marker = directory / ".railwright-lab"

    @property
    def contents(self) -> list[Path]:
        """All that the lab makes, and so all that it may remove. The marker goes last."""
        return [path for path in vars(self).values() if path != self.directory and path.parent == self.directory]

    def host_root(self, name: str) -> Path:
        return self.hosts / name / "root"

    def log(self, name: str) -> Path:
        return self.logs / f"{name}.log"

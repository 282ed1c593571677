"""The operating system of every host: accounts, /etc, sudo, and the inventory's hosts and intent."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from railwright.lab.hosts import GROUPS
from railwright.lab.parts import Part

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster
    from railwright.lab.files import HostFiles
    from railwright.lab.hosts import Host
    from railwright.lab.inventory import Inventory
    from railwright.lab.options import LabOptions

ADMIN, ADMIN_ID = "admin", 1000
# Inside the lab's network namespace, every lab's hosts have the same addresses.
INNER_NETWORK = 1
SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

ACCOUNTS = (
    ("root", 0, "/root", "/bin/bash"),
    ("sshd", 100, "/run/sshd", "/usr/sbin/nologin"),
    (ADMIN, ADMIN_ID, f"/home/{ADMIN}", "/bin/bash"),
    ("nobody", 65534, "/nonexistent", "/usr/sbin/nologin"),
)
# Written afresh: a copy of the machine's /etc would bring its secrets and its settings along.
ETC = {
    "passwd": "".join(f"{name}:x:{uid}:{uid}::{home}:{shell}\n" for name, uid, home, shell in ACCOUNTS),
    "shadow": "".join(f"{name}:*:19000::::::\n" for name, *_ in ACCOUNTS),
    "group": "".join(f"{name}:x:{gid}:\n" for name, gid, *_ in ACCOUNTS) + "tty:x:5:\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nshadow: files\nhosts: files\n",
    "profile": (
        'if [ -n "$PS1" ] && [ -n "$BASH" ]; then . /etc/bash.bashrc; fi\n'
        'for script in /etc/profile.d/*.sh; do [ -r "$script" ] && . "$script"; done\n'
    ),
    "bash.bashrc": "[ -z \"$PS1\" ] && return\nPS1='\\u@\\h:\\w\\$ '\n",
    "pam.d/other": "".join(f"{step} required pam_permit.so\n" for step in ("auth", "account", "session")),
}


class System(Part):
    order = 0

    def wanted(self, options: LabOptions) -> bool:
        return True

    def packages(self, options: LabOptions) -> Sequence[str]:
        return ("python3", "procps", "sudo")

    def prepare(self, lab: Cluster) -> None:
        (lab.shared / "scratch").mkdir()
        (lab.shared / "scratch").chmod(0o1777)

    def install(self, lab: Cluster, host: Host, files: HostFiles) -> None:
        for name, text in ETC.items():
            files.write(f"/etc/{name}", text)
        files.write("/etc/hostname", f"{host.name}\n")
        files.write("/etc/machine-id", f"{os.urandom(16).hex()}\n")
        files.write("/etc/sudoers", _sudoers(), 0o440)
        known = [host] if lab.options.light else lab.hosts.values()
        addresses = "".join(f"{other.address(INNER_NETWORK)} {other.name}\n" for other in known)
        files.write("/etc/hosts", f"127.0.0.1 localhost\n{addresses}")
        if Path("/etc/debian_version").exists():
            files.write("/etc/debian_version", Path("/etc/debian_version").read_text())
        for folder in ("/etc/profile.d", "/opt", "/var/log", "/var/cache", "/usr/local/bin", "/usr/local/sbin"):
            files.mkdir(folder)
        files.mkdir("/root", 0o700)
        files.mkdir("/var/tmp", 0o1777)
        links = {f"/{name}": f"usr/{name}" for name in ("bin", "sbin", "lib", "lib64")}
        links |= {"/etc/os-release": "../usr/lib/os-release", "/etc/mtab": "../proc/self/mounts"}
        links |= {"/var/run": "../run", "/var/lock": "../run/lock", "/scratch": "lab/shared/scratch"}
        for name, target in links.items():
            files.link(name, target)

    def inventory(self, lab: Cluster, inventory: Inventory) -> None:
        for host in lab.hosts.values():
            inventory.add_host(GROUPS[host.role], host.name, **({"rack": host.rack} if host.rack else {}))
        inventory.declare(
            ansible_python_interpreter="/usr/bin/python3",
            acs_policy="auto",
            rollout_windows="always",
            rollout_scheduler="none",
            rollout_state_dir=str(lab.layout.rollout_state),
        )


def _sudoers() -> str:
    rules = "".join(f"{user} ALL=(ALL:ALL) NOPASSWD: ALL\n" for user in ("root", ADMIN))
    return f'Defaults secure_path="{SEARCH_PATH}", !fqdn, !syslog\n{rules}'


PART = System()

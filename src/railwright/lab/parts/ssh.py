"""sshd on the hosts, and the keys and settings with which the controller logs in."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Sequence
from typing import TYPE_CHECKING

from railwright.lab.hosts import GROUPS
from railwright.lab.parts import Part
from railwright.lab.parts.system import ADMIN

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster
    from railwright.lab.files import HostFiles
    from railwright.lab.hosts import Host
    from railwright.lab.inventory import Inventory
    from railwright.lab.options import LabOptions

KEY_ALIAS = "railwright-lab"
SSHD_CONFIG = """\
HostKey /etc/ssh/ssh_host_ed25519_key
AuthorizedKeysFile /etc/ssh/authorized_keys
PasswordAuthentication no
KbdInteractiveAuthentication no
UsePAM no
PrintLastLog no
DisableForwarding yes
Subsystem sftp internal-sftp
"""


class Ssh(Part):
    order = 1

    def wanted(self, options: LabOptions) -> bool:
        return True

    def packages(self, options: LabOptions) -> Sequence[str]:
        return ("openssh-server",)

    def prepare(self, lab: Cluster) -> None:
        folder = lab.layout.ssh
        folder.mkdir(mode=0o700)
        for key in ("host_key", "id_ed25519"):
            command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", KEY_ALIAS, "-f", str(folder / key)]
            subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
        (folder / "known_hosts").write_text(f"{KEY_ALIAS} {(folder / 'host_key.pub').read_text()}")
        (folder / "options").write_text(
            f'IdentityFile "{folder}/id_ed25519"\n'
            "IdentitiesOnly yes\n"
            "IdentityAgent none\n"
            f'UserKnownHostsFile "{folder}/known_hosts"\n'
            "GlobalKnownHostsFile none\n"
            f"HostKeyAlias {KEY_ALIAS}\n"
            "StrictHostKeyChecking yes\n"
            "BatchMode yes\n"
            "# The default, post-quantum exchange costs more than the rest of a login.\n"
            "KexAlgorithms curve25519-sha256\n"
        )

    def install(self, lab: Cluster, host: Host, files: HostFiles) -> None:
        files.write("/etc/ssh/sshd_config", SSHD_CONFIG)
        files.write("/etc/ssh/ssh_host_ed25519_key", (lab.layout.ssh / "host_key").read_text(), 0o600)
        files.write("/etc/ssh/authorized_keys", (lab.layout.ssh / "id_ed25519.pub").read_text())

    def inventory(self, lab: Cluster, inventory: Inventory) -> None:
        options = lab.layout.ssh / "options"
        user = ADMIN if lab.options.become else "root"
        _, port = lab.ssh_address(next(iter(lab.hosts)))
        inventory.declare(ansible_user=user, ansible_port=port)
        inventory.declare(ansible_ssh_common_args=shlex.join(["-F", str(options)]))
        if lab.options.become:
            # Not for `all`, which would make the controller's own tasks call sudo too.
            for group in list(inventory.groups):
                inventory.declare(group, ansible_become=True)
        blocks = []
        for host in lab.hosts.values():
            address, _ = lab.ssh_address(host.name)
            inventory.add_host(GROUPS[host.role], host.name, ansible_host=address)
            blocks.append(f"Host {host.name}\n  HostName {address}\n")
        lab.ssh_config.write_text(f"{options.read_text()}User {user}\nPort {port}\n\n{''.join(blocks)}")


PART = Ssh()

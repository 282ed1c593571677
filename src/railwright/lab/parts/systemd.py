"""The real systemd, with only the units that a lab host needs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from railwright.lab.parts import Part

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster
    from railwright.lab.files import HostFiles
    from railwright.lab.hosts import Host
    from railwright.lab.options import LabOptions

PLAIN_TARGETS = ("sysinit", "local-fs", "network", "network-online", "remote-fs", "timers", "sockets", "shutdown")
UNITS = {
    "basic.target": """
        [Unit]
        Requires=sysinit.target
        After=sysinit.target
        """,
    "multi-user.target": """
        [Unit]
        Wants=basic.target local-fs.target network.target network-online.target timers.target ssh.service
        After=basic.target
        AllowIsolate=yes
        """,
    "ssh.service": """
        [Unit]
        Description=Lets sshd take logins, which the lab hands it one by one
        After=multi-user.target

        [Service]
        Type=oneshot
        RemainAfterExit=yes
        ExecStart=/bin/true
        RuntimeDirectory=sshd
        """,
}
JOURNAL_UNITS = {
    "systemd-journald.socket": """
        [Unit]
        DefaultDependencies=no
        Before=sysinit.target

        [Socket]
        ListenStream=/run/systemd/journal/stdout
        ListenDatagram=/run/systemd/journal/socket
        PassCredentials=yes
        """,
    "systemd-journald.service": """
        [Unit]
        DefaultDependencies=no

        [Service]
        ExecStart=/usr/lib/systemd/systemd-journald
        StandardOutput=null
        """,
}
SHUTDOWN = """
    #!/bin/sh
    # The real one asks logind, which lab hosts lack. The pause lets the caller's SSH session return.
    action=poweroff
    case "${0##*/} $* " in reboot*|*" -r "*|*" --reboot "*) action=reboot;; esac
    exec systemd-run --quiet --on-active=1 --timer-property=AccuracySec=10ms systemctl start --no-block $action.target
    """


class Systemd(Part):
    order = 2

    def packages(self, options: LabOptions) -> Sequence[str]:
        return ("systemd",)

    def install(self, lab: Cluster, host: Host, files: HostFiles) -> None:
        for target in PLAIN_TARGETS:
            files.unit(f"{target}.target", "[Unit]\nDefaultDependencies=no\n")
        for action in ("reboot", "poweroff"):
            ordering = "DefaultDependencies=no\nRequires=shutdown.target\nAfter=shutdown.target"
            files.unit(f"{action}.target", f"[Unit]\nDefaultDependencies=no\nRequires=systemd-{action}.service\n")
            files.unit(f"systemd-{action}.service", f"[Unit]\n{ordering}\nSuccessAction={action}-immediate\n")
        for name, text in UNITS.items():
            files.unit(name, text)
        for name in ("shutdown", "reboot", "poweroff"):
            files.script(f"/usr/sbin/{name}", SHUTDOWN)
        files.mkdir("/etc/systemd/system")
        files.write("/etc/systemd/system.conf", "[Manager]\nDefaultTimeoutStopSec=15s\n")
        # GPU nodes can be many, and do without a journal.
        if host.role != "gpu":
            for name, text in JOURNAL_UNITS.items():
                files.unit(name, text, enabled=name.endswith(".socket"))
            files.write("/etc/systemd/journald.conf", "[Journal]\nStorage=volatile\nRuntimeMaxUse=8M\nReadKMsg=no\n")


PART = Systemd()

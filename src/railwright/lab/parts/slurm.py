"""The real Slurm: slurmctld on head01, slurmd on the GPU nodes, and munge between them."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from railwright.lab.errors import LabError
from railwright.lab.locking import wait_until
from railwright.lab.parts import Part

if TYPE_CHECKING:
    from railwright.lab.cluster import Cluster
    from railwright.lab.files import HostFiles
    from railwright.lab.hosts import Host
    from railwright.lab.inventory import Inventory
    from railwright.lab.options import LabOptions

CONTROLLER = "head01"
CONFIG = f"""\
ClusterName=lab
SlurmctldHost={CONTROLLER}
SlurmUser=root
StateSaveLocation=/var/spool/slurmctld
SlurmdSpoolDir=/var/spool/slurmd
SlurmctldLogFile=/var/log/slurm/slurmctld.log
SlurmdLogFile=/var/log/slurm/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=2,bf_interval=2
SlurmdParameters=config_overrides
PropagateResourceLimits=NONE
ReturnToService=2
GresTypes=gpu
PartitionName=gpu Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""
MUNGE = """
    [Unit]
    Description=MUNGE authentication service

    [Service]
    Type=forking
    ExecStart=/usr/sbin/munged --force
    RuntimeDirectory=munge

    [Install]
    WantedBy=multi-user.target
    """
DAEMON = """
    [Unit]
    Description=Slurm {name}
    Wants=munge.service
    After=munge.service

    [Service]
    ExecStart=/usr/sbin/{name} -D
    ExecReload=/bin/kill -HUP $MAINPID
    KillMode=process
    LimitMEMLOCK=infinity
    {extra}

    [Install]
    WantedBy=multi-user.target
    """
SHOW_LIMIT = r"""
    #!/bin/sh
    # Nothing in a user namespace may raise the machine's limit on locked memory, so show slurmd's as if it had.
    limit=$(systemctl show --value --property=LimitMEMLOCK slurmd | sed s/infinity/unlimited/)
    line=$(printf '%-25s %-20s %-20s %-10s' 'Max locked memory' "$limit" "$limit" bytes)
    sed "s/^Max locked memory.*/$line/" "/proc/$1/limits" >/run/slurmd.limits
    mount --no-mtab --bind /run/slurmd.limits "/proc/$1/limits"
    """


class Slurm(Part):
    order = 20

    def wanted(self, options: LabOptions) -> bool:
        return options.has_slurm

    def packages(self, options: LabOptions) -> Sequence[str]:
        return ("slurmctld", "slurmd", "slurm-client", "munge", "mount")

    def install(self, lab: Cluster, host: Host, files: HostFiles) -> None:
        if host.role == "sm":
            return
        # All hosts share one network namespace, so each slurmd has a port of its own.
        nodes = "".join(
            f"NodeName={node.name} Port={17000 + node.number} CPUs=16 Gres=gpu:{len(node.rails)} "
            f"Features={node.rack},{node.platform}\n"
            for node in lab.hosts_with_role("gpu")
        )
        files.write("/etc/slurm/slurm.conf", CONFIG + nodes)
        # Nothing here uses cgroups, but the v2 plugin would insist on D-Bus.
        files.write("/etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")
        files.write("/etc/munge/munge.key", hashlib.sha512((lab.layout.ssh / "host_key").read_bytes()).digest(), 0o600)
        for folder in ("/var/log/slurm", "/var/log/munge", "/var/lib/munge"):
            files.mkdir(folder)
        for name in ("slurmctld", "slurmd", "slurmstepd"):
            # Debian leaves these links to update-alternatives, which unpacking does not run.
            if (lab.layout.packages / f"usr/sbin/{name}-wlm").exists():
                files.link(f"/usr/sbin/{name}", f"{name}-wlm")
        files.unit("munge.service", MUNGE, enabled=True)
        if host.role == "head":
            files.mkdir("/var/spool/slurmctld")
            files.unit("slurmctld.service", DAEMON.format(name="slurmctld", extra=""), enabled=True)
            return
        files.mkdir("/var/spool/slurmd")
        files.write("/etc/slurm/gres.conf", f"Name=gpu File=/dev/nvidia[0-{len(host.rails) - 1}]\n")
        files.script("/usr/libexec/lab/show-memlock", SHOW_LIMIT)
        show_limit = "ExecStartPost=-/usr/libexec/lab/show-memlock $MAINPID"
        files.unit("slurmd.service", DAEMON.format(name="slurmd", extra=show_limit), enabled=True)

    def inventory(self, lab: Cluster, inventory: Inventory) -> None:
        inventory.declare(rollout_scheduler="slurm", rollout_scheduler_host=CONTROLLER)

    def ready(self, lab: Cluster) -> None:
        def late() -> list[str]:
            idle = lab.run(CONTROLLER, "sinfo --noheader --Node --format='%N %T'", check=False).stdout.splitlines()
            return [node.name for node in lab.hosts_with_role("gpu") if f"{node.name} idle" not in idle]

        what = "every node to register with Slurm"
        try:
            wait_until(lambda: not late(), what, timeout=20)
        except LabError:
            # The hosts boot all at once, and on a busy machine a first registration can be lost.
            lab.run(CONTROLLER, "systemctl start slurmctld")
            for node in late():
                lab.run(node, "systemctl restart slurmd")
            wait_until(lambda: not late(), what)


PART = Slurm()

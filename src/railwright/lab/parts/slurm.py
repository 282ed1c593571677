"""The real Slurm: slurmctld on head01, slurmd on the GPU nodes, and munge between them."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from railwright.lab import newer_slurm
from railwright.lab.errors import LabError
from railwright.lab.locking import wait_until
from railwright.lab.options import SLURMS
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
# Slurm refuses to pin more tasks than the machine has real CPUs. Stand-ins go by the CPUs that their step was granted.
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=2,bf_interval=2
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
PartitionName=gpu Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""
# A site waits 300 s for a silent node. A test of a slow reboot cannot.
NEWER_CONFIG = f"""\
PluginDir={newer_slurm.PREFIX}/lib/slurm-wlm
SlurmdTimeout=30
TopologyPlugin=topology/block
"""
NEWER_ENVIRONMENT = {"PATH": f"{newer_slurm.PREFIX}/bin", "SLURM_CONF": f"{newer_slurm.PREFIX}/etc/slurm.conf"}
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
    Environment=SLURM_CONF={config}
    ExecStart={prefix}/sbin/{name} -D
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
        return ("munge", "mount", *(["patchelf"] if _is_newer(options) else ["slurmctld", "slurmd", "slurm-client"]))

    def prepare(self, lab: Cluster) -> None:
        if _is_newer(lab.options):
            newer_slurm.install(lab.shared / "slurm", lab.layout.packages / "usr/bin/patchelf")
            (lab.shared / "slurm/etc").mkdir()
            for name, text in _config_files(lab).items():
                (lab.shared / "slurm/etc" / name).write_text(text)

    def install(self, lab: Cluster, host: Host, files: HostFiles) -> None:
        if host.role != "head" and host.scheduler not in SLURMS:
            return
        if _is_newer(lab.options):
            prefix, config = newer_slurm.PREFIX, NEWER_ENVIRONMENT["SLURM_CONF"]
            files.link("/usr/sbin/slurmstepd", f"{prefix}/sbin/slurmstepd")
        else:
            prefix, config = "/usr", "/etc/slurm/slurm.conf"
            for name, text in _config_files(lab).items():
                files.write(f"/etc/slurm/{name}", text)
        files.write("/etc/munge/munge.key", hashlib.sha512((lab.layout.ssh / "host_key").read_bytes()).digest(), 0o600)
        for folder in ("/var/log/slurm", "/var/log/munge", "/var/lib/munge"):
            files.mkdir(folder)
        for name in ("slurmctld", "slurmd", "slurmstepd"):
            # Debian leaves these links to update-alternatives, which unpacking does not run.
            if (lab.layout.packages / f"usr/sbin/{name}-wlm").exists():
                files.link(f"/usr/sbin/{name}", f"{name}-wlm")
        files.unit("munge.service", MUNGE, enabled=True)
        daemon = partial(DAEMON.format, prefix=prefix, config=config)
        if host.role == "head":
            files.mkdir("/var/spool/slurmctld")
            files.unit("slurmctld.service", daemon(name="slurmctld", extra=""), enabled=True)
            return
        files.mkdir("/var/spool/slurmd")
        # As OFED's installer leaves it.
        files.write("/etc/security/limits.conf", "* soft memlock unlimited\n* hard memlock unlimited\n")
        files.script("/usr/libexec/lab/show-memlock", SHOW_LIMIT)
        show_limit = "ExecStartPost=-/usr/libexec/lab/show-memlock $MAINPID"
        files.unit("slurmd.service", daemon(name="slurmd", extra=show_limit), enabled=True)

    def inventory(self, lab: Cluster, inventory: Inventory) -> None:
        inventory.declare(rollout_scheduler="slurm", rollout_scheduler_host=CONTROLLER)
        if _is_newer(lab.options):
            inventory.declare(rollout_scheduler_env=NEWER_ENVIRONMENT)
        for node in lab.nodes_under("none"):
            inventory.add_host("unscheduled_nodes", node.name)
            inventory.declare("unscheduled_nodes", rollout_scheduler="none")

    def ready(self, lab: Cluster) -> None:
        def late() -> list[str]:
            listing = command(lab.options, "sinfo --noheader --Node --format='%N %T'")
            idle = lab.run(CONTROLLER, listing, check=False).stdout.splitlines()
            return [node.name for node in lab.nodes_under(*SLURMS) if f"{node.name} idle" not in idle]

        what = "every node to register with Slurm"
        try:
            wait_until(lambda: not late(), what, timeout=20)
        except LabError:
            # The hosts boot all at once, and on a busy machine a first registration can be lost.
            lab.run(CONTROLLER, "systemctl start slurmctld")
            for node in late():
                lab.run(node, "systemctl restart slurmd")
            wait_until(lambda: not late(), what)


def command(options: LabOptions, line: str) -> str:
    """A shell line, made to find this lab's Slurm."""
    found = "export PATH={PATH}:$PATH SLURM_CONF={SLURM_CONF}; ".format(**NEWER_ENVIRONMENT)
    return found * _is_newer(options) + line


def _is_newer(options: LabOptions) -> bool:
    return "slurm24" in options.schedulers


def _config_files(lab: Cluster) -> dict[str, str]:
    nodes = lab.nodes_under(*SLURMS)
    # All hosts share one network namespace, so each slurmd has a port of its own.
    listed = "".join(
        f"NodeName={node.name} Port={17000 + node.number} CPUs=16 Gres=gpu:{len(node.rails)} "
        f"Features={node.rack},{node.platform}\n"
        for node in nodes
    )
    gres = "".join(f"NodeName={node.name} Name=gpu File=/dev/nvidia[0-{len(node.rails) - 1}]\n" for node in nodes)
    if not _is_newer(lab.options):
        # Nothing here uses cgroups, but the v2 plugin would insist on D-Bus.
        return {"slurm.conf": CONFIG + listed, "gres.conf": gres, "cgroup.conf": "CgroupPlugin=cgroup/v1\n"}
    blocks = "".join(
        f"BlockName={rack} Nodes={','.join(node.name for node in members)}\n"
        for rack, members in groupby(nodes, lambda node: node.rack)
    )
    return {
        "slurm.conf": CONFIG + NEWER_CONFIG + listed,
        "gres.conf": gres,
        "cgroup.conf": "CgroupPlugin=disabled\n",
        "topology.conf": f"{blocks}BlockSizes={min(Counter(node.rack for node in nodes).values())}\n",
    }


PART = Slurm()

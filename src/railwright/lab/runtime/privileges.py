"""How this user can start a lab: as root, in a user namespace of their own, or through one sudo.

The lab always runs in a user namespace whose root is the user who started it. All that needs privilege is
to give that namespace a range of user ids and a cgroup.
"""

import os
import platform
import pwd
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from railwright.lab.errors import LabError
from railwright.lab.layout import Layout
from railwright.lab.locking import wait_until
from railwright.lab.runtime import cgroups

ID_COUNT = 65536
# Overlay mounts in a user namespace.
OLDEST_KERNEL = (5, 11)
USER_SCOPE = ("systemd-run", "--user", "--scope", "--quiet", "--collect", "--property=Delegate=yes")


@dataclass(frozen=True)
class Route:
    prefix: tuple[str, ...] = ()
    announcement: str = ""

    def launch(self, layout: Layout, owner: int | None) -> None:
        """Returns once the supervisor takes requests."""
        command = [*self.prefix, sys.executable, "-B", "-m", "railwright.lab.runtime.launcher", str(layout.directory)]
        command += [str(os.getuid()), str(os.getgid()), str(owner or 0)]
        if self.announcement:
            print(self.announcement, file=sys.stderr, flush=True)
        # Made here, so that they are the user's even if root opens them first.
        for path in (layout.alive_lock, layout.log("supervisor")):
            path.touch()
        if subprocess.run(command, stdin=subprocess.DEVNULL, cwd="/").returncode:
            raise LabError("Its namespaces could not be set up.")


def choose_route(*, needs_cgroup: bool) -> Route:
    _check_machine(needs_cgroup)
    if os.geteuid() == 0:
        if not _can_make_namespaces():
            raise LabError(
                "This machine does not let even root make user, mount and PID namespaces. "
                "In a container, the lab needs --privileged; elsewhere, see the sysctl user.max_user_namespaces."
            )
        return Route()
    lacking = _lacking_for_user_namespace()
    if not lacking:
        if not needs_cgroup or os.access(f"{cgroups.own_cgroup()}/cgroup.procs", os.W_OK):
            return Route()
        if _succeeds(*USER_SCOPE, "true"):
            return Route(USER_SCOPE)
        lacking = "a cgroup of your own (a systemd user session gives one)"
    if not shutil.which("sudo"):
        raise LabError(f"The lab needs root, or sudo, or else {lacking}.")
    return Route(
        ("sudo", "--"),
        f"Using sudo once, to give the lab a user namespace and a cgroup; its hosts then run as you.\n"
        f"To do without sudo, this machine needs {lacking}.",
    )


def check_inotify(hosts: int, limit: Path = Path("/proc/sys/fs/inotify/max_user_instances")) -> None:
    """Each host's systemd takes three instances, and exits silently when it cannot."""
    needed = 3 * hosts + 16
    if int(limit.read_text()) < needed:
        raise LabError(
            f"{hosts} hosts need more inotify instances than this machine allows. "
            f"Run `sudo sysctl fs.inotify.max_user_instances={2 * needed}`, or use --light."
        )


def subordinate_ids(kind: str, uid: int) -> int | None:
    """The start of the user's range in /etc/subuid or /etc/subgid."""
    try:
        owners = {str(uid), pwd.getpwuid(uid).pw_name}
        entries = [line.split(":") for line in Path(f"/etc/sub{kind}").read_text().splitlines()]
    except (KeyError, OSError):
        return None
    return next((int(e[1]) for e in entries if len(e) == 3 and e[0] in owners and int(e[2]) >= ID_COUNT), None)


def remove_leftover_cgroup(layout: Layout) -> None:
    """The launcher removes the cgroup, unless it was killed too."""
    if not layout.cgroup_record.exists():
        return
    cgroup = Path(layout.cgroup_record.read_text())
    if not (cgroup.name.startswith(cgroups.PREFIX) and cgroup.exists()):
        return
    wait_until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text(), "the lab's processes to end")
    try:
        cgroups.remove(cgroup)
    except PermissionError:
        print(f"Using sudo to remove the empty cgroup {cgroup}.", file=sys.stderr, flush=True)
        if subprocess.run(["sudo", "--", "find", cgroup, "-depth", "-type", "d", "-delete"]).returncode:
            raise LabError(f"The lab has stopped, but its empty cgroup {cgroup} remains.") from None


def _check_machine(needs_cgroup: bool) -> None:
    if sys.platform != "linux":
        raise LabError("The lab needs Linux: Debian or Ubuntu, which may be in a virtual machine.")
    if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) < OLDEST_KERNEL:
        raise LabError(f"The lab needs Linux 5.11 or newer, and this is {platform.release()}.")
    if not Path("/lib").is_symlink():
        raise LabError("The lab needs a merged /usr, as on Debian 12, Ubuntu 22.04 and their successors.")
    if not (shutil.which("ssh") and shutil.which("ssh-keygen")):
        raise LabError("The lab, like Ansible, needs ssh and ssh-keygen. Install the package openssh-client.")
    if needs_cgroup and cgroups.own_cgroup() is None:
        raise LabError("The hosts' systemd needs cgroup2, which is not mounted. A --light lab does not need it.")


def _lacking_for_user_namespace() -> str:
    if not _can_make_namespaces():
        return "unprivileged user namespaces"
    if not (shutil.which("newuidmap") and shutil.which("newgidmap")):
        return "the package uidmap"
    if None in (subordinate_ids("uid", os.getuid()), subordinate_ids("gid", os.getuid())):
        return f"{ID_COUNT} ids for you in /etc/subuid and /etc/subgid"
    return ""


def _can_make_namespaces() -> bool:
    return _succeeds("unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "true")


def _succeeds(*command: str) -> bool:
    return bool(shutil.which(command[0])) and subprocess.run(command, capture_output=True).returncode == 0

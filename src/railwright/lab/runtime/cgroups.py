"""The cgroup tree of a lab. Each host's systemd needs a branch of its own."""

import os
from pathlib import Path

PREFIX = "railwright-lab-"


def own_cgroup() -> Path | None:
    """This process's folder in the cgroup2 hierarchy, if that is mounted."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    tops = [Path(fields[1]) for fields in mounts if fields[2] == "cgroup2"]
    places = [line[4:] for line in Path("/proc/self/cgroup").read_text().splitlines() if line.startswith("0::/")]
    folders = [top / place for top in tops for place in places if (top / place).is_dir()]
    return folders[0] if folders else None


def create(parent: Path, uid: int, gid: int) -> Path:
    cgroup = parent / f"{PREFIX}{os.urandom(4).hex()}"
    cgroup.mkdir()
    for path in (cgroup, cgroup / "cgroup.procs"):
        os.chown(path, uid, gid)
    return cgroup


def join(cgroup: Path) -> None:
    (cgroup / "cgroup.procs").write_text("0")


def remove(cgroup: Path) -> None:
    for folder, _, _ in os.walk(cgroup, topdown=False):
        os.rmdir(folder)

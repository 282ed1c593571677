"""Assembles a host's file systems. Of the machine's own, it keeps /usr as the lowest layer, and a few devices."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

import railwright
from railwright.lab.cluster import Cluster
from railwright.lab.hardware.kernel import PROC_FILES
from railwright.lab.hosts import Host
from railwright.lab.runtime import linux

# These show the host's files alone, and none of the machine's units, generators or local programs.
OWN_FOLDERS = ("usr/local", "usr/lib/systemd/system", "usr/lib/systemd/system-generators", "usr/lib/modules")
# What a diskless node loses at each boot.
IN_MEMORY = ("etc", "usr/local", "var/lib/railwright", "boot")
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")


def prepare_privileged_layer(lab: Cluster) -> None:
    """sudo must be set-user-ID, which nothing on the user's disk should be: its copy lives in the lab's memory."""
    layer = _privileged_layer(lab)
    layer.mkdir()
    linux.mount("tmpfs", layer, "mode=755")
    (layer / "bin").mkdir()
    # Releases that offer two implementations call this one sudo.ws.
    programs = lab.layout.packages / "usr/bin"
    shutil.copyfile(next(programs.glob("sudo.ws"), programs / "sudo"), layer / "bin/sudo")
    (layer / "bin/sudo").chmod(0o4755)
    _assembly_point(lab).mkdir()


def enter_root(lab: Cluster, host: Host, mounts: Mapping[Path, Path]) -> None:
    """Call it in the host's first process."""
    linux.private_mounts()
    files, root = lab.layout.host_root(host.name), _assembly_point(lab)
    for folder in (*OWN_FOLDERS, "proc", "sys", "dev", "run", "tmp", "home", "lab", "etc/alternatives"):
        (files / folder).mkdir(parents=True, exist_ok=True)
    linux.bind(files, root)
    _mount_usr(lab, files, root)
    if lab.options.diskless and host.role == "gpu":
        _load_image(lab, files, root)
    linux.bind("/etc/alternatives", root / "etc/alternatives", read_only=True)
    for folder, mode in (("run", "755"), ("home", "755"), ("tmp", "1777")):
        linux.mount("tmpfs", root / folder, f"mode={mode}")
    if lab.options.light:
        linux.bind(lab.layout.light_sysfs / f"{host.platform}/sys", root / "sys", read_only=True)
    else:
        # Unless /sys is a mount point, systemd tries to mount the real one there.
        linux.bind(files / "sys", root / "sys")
        linux.mount("cgroup2", root / "sys/fs/cgroup")
    _mount_proc(host, root)
    _mount_dev(host, root / "dev")
    _mount_lab(lab, root / "lab")
    for path, source in mounts.items():
        target = root / path.relative_to("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch()
        linux.bind(source, target, read_only=True)
    linux.switch_root(root)


def hand_back_files(lab: Cluster) -> None:
    """Give the user the folders that the hosts' other accounts made, or the user could not remove them."""
    for top in (lab.layout.shared, lab.layout.hosts):
        for _, folders, _, descriptor in os.fwalk(top):
            os.fchown(descriptor, 0, 0)
            folders[:] = [name for name in folders if name != "sys"]


def _privileged_layer(lab: Cluster) -> Path:
    return lab.layout.run / "privileged"


def _assembly_point(lab: Cluster) -> Path:
    return lab.layout.run / "root"


def _mount_usr(lab: Cluster, files: Path, root: Path) -> None:
    work = files.parent / "overlay"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    layers = (work, files / "usr", _privileged_layer(lab), lab.layout.packages / "usr", Path("/usr"))
    # By descriptor, because a comma or a colon in a path would end the option.
    workdir, upper, *lower = (f"/proc/self/fd/{os.open(layer, os.O_PATH)}" for layer in layers)
    try:
        # Without `volatile`, every host that stops would flush the whole of the machine's disk.
        writable = f"upperdir={upper},workdir={workdir},volatile"
        linux.mount("overlay", root / "usr", f"lowerdir={':'.join(lower)},{writable},userxattr")
    except OSError:
        # NFS and a container's own overlay cannot hold a writable layer; /usr/local stays writable.
        linux.mount("overlay", root / "usr", f"lowerdir={':'.join([upper, *lower])},userxattr")
    for folder in OWN_FOLDERS:
        linux.bind(files / folder, root / folder)


def _load_image(lab: Cluster, files: Path, root: Path) -> None:
    for folder in IN_MEMORY:
        (files / folder).mkdir(parents=True, exist_ok=True)
        linux.mount("tmpfs", root / folder, "mode=755")
        for layer in (files, lab.layout.image):
            if (layer / folder).is_dir():
                shutil.copytree(layer / folder, root / folder, symlinks=True, dirs_exist_ok=True)


def _mount_proc(host: Host, root: Path) -> None:
    proc = root / "proc"
    linux.mount("proc", proc)
    # The simulator tells its clients apart by process id, so hosts start far from each other.
    (proc / "sys/kernel/ns_last_pid").write_text(str(host.number * 9973 % 30000 + 300))
    for name in ("sys", "sysrq-trigger", "irq"):
        if (proc / name).exists():
            linux.bind(proc / name, proc / name, read_only=True)
    # Among these is bus, through which setpci could otherwise reach the machine's own devices.
    of_the_kernel = ("cmdline", "kallsyms", "modules", "sys/kernel/osrelease", "sys/kernel/random/boot_id")
    for name in ("bus", "driver", "cpuinfo", *of_the_kernel):
        if (proc / name).exists():
            linux.bind(root / PROC_FILES.lstrip("/") / Path(name).name, proc / name, read_only=True)


def _mount_dev(host: Host, dev: Path) -> None:
    linux.mount("tmpfs", dev, "mode=755")
    for name in DEVICES:
        (dev / name).touch()
        linux.bind(f"/dev/{name}", dev / name)
    for name in ("pts", "shm", "infiniband"):
        (dev / name).mkdir()
    # Or systemd would mount it, over the files that a lab in /dev/shm shows its hosts.
    linux.mount("tmpfs", dev / "shm", "mode=1777")
    linux.mount("devpts", dev / "pts", "newinstance,ptmxmode=666,mode=620,gid=5")
    links = {"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}
    for name, target in links.items():
        (dev / name).symlink_to(target)
    for number in range(len(host.hcas)):
        (dev / f"infiniband/uverbs{number}").symlink_to("../null")
    for number in range(len(host.rails)):
        (dev / f"nvidia{number}").symlink_to("null")


def _mount_lab(lab: Cluster, target: Path) -> None:
    layout = lab.layout
    sources = {path.name: path for path in (layout.model, layout.run, layout.hosts, layout.packages, layout.shared)}
    sources["python/railwright"] = Path(railwright.__file__).parent
    for name, source in sources.items():
        (target / name).mkdir(parents=True, exist_ok=True)
        linux.bind(source, target / name, read_only=source != layout.shared)

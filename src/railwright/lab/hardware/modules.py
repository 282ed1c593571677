"""Kernel modules, as marks in /sys/module and /proc. The real depmod indexes their stand-in files."""

import os
import shutil
import subprocess
from pathlib import Path

from railwright.lab.files import HostFiles
from railwright.lab.hardware.attributes import write_attributes
from railwright.lab.hardware.kernel import PROC_FILES
from railwright.lab.hosts import Host

DRIVER_VERSION = "570.124.06"
OFED_VERSION = "24.10-2.1.8"
MODULES_FOLDER = f"/usr/lib/modules/{os.uname().release}"
INFINIBAND_MODULES = ("ib_core", "ib_umad", "ib_uverbs", "mlx5_core", "mlx5_ib")
PEER_MEMORY = "nvidia_peermem"
KMOD = "/usr/bin/kmod"


def install_modules(host: Host, files: HostFiles, packages: Path) -> None:
    """Install the drivers, and load all but the one that a site has to ask for."""
    loaded = [*INFINIBAND_MODULES, *(["nvidia", "nvidia_uvm"] if host.role == "gpu" else [])]
    names = [*loaded, *(["nvidia-peermem"] if host.role == "gpu" else [])]
    for name in names:
        files.write(f"{MODULES_FOLDER}/updates/dkms/{name}.ko", "A stand-in.\n")
    for name in ("modules.order", "modules.builtin"):
        files.write(f"{MODULES_FOLDER}/{name}", "")
    files.link("/lib", "usr/lib")
    libraries = os.pathsep.join(map(str, packages.glob("usr/lib/*-linux-gnu")))
    subprocess.run(
        ["depmod", "--basedir", files.root, "--config", os.devnull],
        executable=packages / KMOD.lstrip("/"),
        env={"LD_LIBRARY_PATH": libraries},
        stderr=subprocess.DEVNULL,  # It finds no symbols in them.
        check=True,
    )
    for name in loaded:
        write_attributes(files.path(f"/sys/module/{name}"), _marks(name, proprietary=host.platform == "h100"))


def boot_modules(files: HostFiles) -> None:
    """The rest are loaded as their hardware is found. This one only if the host's own boot loads it."""
    unload(files, PEER_MEMORY)


def describe_driver(files: HostFiles, module: Path) -> None:
    """/proc/driver/nvidia/version, in line with the marks in the folder `module`."""
    if (module / "version").exists():
        kind = "x86_64 Kernel Module" if _is_proprietary(module) else "Open Kernel Module for x86_64"
        version = (module / "version").read_text().strip()
        files.write(f"{PROC_FILES}/driver/nvidia/version", f"NVRM version: NVIDIA UNIX {kind}  {version}\n")


def module_file(files: HostFiles, name: str) -> str | None:
    for line in files.read(f"{MODULES_FOLDER}/modules.dep").splitlines():
        path = line.partition(":")[0]
        if canonical(Path(path).stem) == canonical(name):
            return f"{MODULES_FOLDER.removeprefix('/usr')}/{path}"
    return None


def load(files: HostFiles, name: str) -> None:
    folder = files.path(f"/sys/module/{canonical(name)}")
    if not folder.exists():
        write_attributes(folder, _marks(canonical(name), proprietary=False))
        _update_listing(files)


def unload(files: HostFiles, name: str) -> None:
    shutil.rmtree(files.path(f"/sys/module/{canonical(name)}"), ignore_errors=True)
    _update_listing(files)


def loaded_modules(files: HostFiles) -> list[str]:
    return sorted(folder.name for folder in files.path("/sys/module").iterdir())


def canonical(name: str) -> str:
    return name.replace("-", "_")


def version_of(name: str) -> str:
    return DRIVER_VERSION if name.startswith("nvidia") else OFED_VERSION


def _marks(name: str, *, proprietary: bool) -> dict[str, str]:
    taint = "POE" if proprietary and name.startswith("nvidia") else "OE"
    return {"version": version_of(name), "taint": taint, "initstate": "live"}


def _is_proprietary(module: Path) -> bool:
    return "P" in (module / "taint").read_text()


def _update_listing(files: HostFiles) -> None:
    lines = (f"{name} 16384 0 - Live 0x0000000000000000\n" for name in loaded_modules(files))
    files.write(f"{PROC_FILES}/modules", "".join(lines))

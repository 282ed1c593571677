"""Debian 13's Slurm in the lab's shared folder, as a cluster manager installs one: on no PATH, with its own config."""

import os
import shutil
import subprocess
from pathlib import Path

from railwright.lab.packages import package_root

# As the hosts see it.
PREFIX = "/lab/shared/slurm"
_PACKAGES = ("slurmctld", "slurmd", "slurm-client", "systemd-standalone-sysusers")
_PROGRAMS = {
    "bin": ("salloc", "sbatch", "scancel", "scontrol", "sinfo", "squeue", "srun"),
    "sbin": ("slurmctld", "slurmd", "slurmstepd"),
}


def install(prefix: Path, patchelf: Path) -> None:
    """The programs need a newer C library than the machine may have, so they are pointed at their own."""
    root = package_root(_PACKAGES, release="trixie")
    [libraries] = root.glob("usr/lib/*-linux-gnu")
    shutil.copytree(libraries, prefix / "lib", symlinks=True, ignore=shutil.ignore_patterns("gconv", "perl*"))
    [loader] = libraries.glob("ld-linux*")
    search = f"{PREFIX}/lib:{PREFIX}/lib/slurm-wlm"
    for folder, names in _PROGRAMS.items():
        (prefix / folder).mkdir()
        for name in names:
            # Debian leaves the plain names of the daemons to update-alternatives.
            source = next((root / "usr" / folder).glob(f"{name}-wlm"), root / "usr" / folder / name)
            program = shutil.copy(source, prefix / folder / name)
            # One change at a time: together, some releases of patchelf damage the file.
            for change in (
                ("--set-interpreter", f"{PREFIX}/lib/{loader.name}"),
                ("--force-rpath", "--set-rpath", search),
            ):
                subprocess.run([os.fspath(patchelf), *change, program], check=True)

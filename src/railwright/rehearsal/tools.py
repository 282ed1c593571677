"""Finds the simulator, OpenSM and the table dumper."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

PACKAGES = ("ibsim-utils", "infiniband-diags", "opensm")
PROGRAMS = ("ibsim", "opensm", "dump_fts")

_PROGRAM_FOLDERS = ("usr/sbin", "usr/bin", "usr/local/sbin", "usr/local/bin")
_LIBRARY_FOLDERS = ("usr/lib/*-linux-gnu*", "usr/lib64", "usr/lib", "usr/local/lib")


@dataclass(frozen=True)
class Tools:
    search_path: str
    # The library that turns a program's InfiniBand calls into messages to the simulator.
    preload: Path
    library_path: str = ""

    def program(self, name: str) -> str:
        return os.path.abspath(shutil.which(name, path=self.search_path) or name)


def find_tools(root: Path = Path("/")) -> Tools | None:
    """Those installed on this machine, or unpacked under `root`. None unless all are there."""
    installed = root == Path("/")
    folders = [*(os.get_exec_path() if installed else []), *(str(root / folder) for folder in _PROGRAM_FOLDERS)]
    search_path = os.pathsep.join(folders)
    libraries = [folder for pattern in _LIBRARY_FOLDERS for folder in sorted(root.glob(pattern))]
    preload = next((file for folder in libraries for file in folder.glob("umad2sim/libumad2sim.so")), None)
    if preload is None or not all(shutil.which(name, path=search_path) for name in PROGRAMS):
        return None
    return Tools(search_path, preload, "" if installed else os.pathsep.join(map(str, libraries)))

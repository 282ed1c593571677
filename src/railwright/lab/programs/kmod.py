"""Stand-ins for modprobe, rmmod, lsmod and modinfo."""

import argparse
import os
import sys
from pathlib import Path

from railwright.lab.files import HostFiles
from railwright.lab.hardware import modules

FILES = HostFiles(Path("/"))


def modprobe() -> int:
    parser = argparse.ArgumentParser()
    for flags in (("-r", "--remove"), ("-n", "--dry-run"), ("-q", "--quiet"), ("-v", "--verbose")):
        parser.add_argument(*flags, action="store_true")
    parser.add_argument("module")
    parser.add_argument("parameters", nargs="*")
    request = parser.parse_args()
    if not modules.module_file(FILES, request.module):
        if not request.quiet:
            folder = modules.MODULES_FOLDER.removeprefix("/usr")
            print(f"modprobe: FATAL: Module {request.module} not found in directory {folder}", file=sys.stderr)
        return 1
    if request.dry_run:
        return 0
    if os.geteuid():
        print(f"modprobe: ERROR: could not insert '{request.module}': Operation not permitted", file=sys.stderr)
        return 1
    if request.remove:
        modules.unload(FILES, request.module)
    else:
        modules.load(FILES, request.module)
    return 0


def rmmod() -> int:
    sys.argv.insert(1, "--remove")
    return modprobe()


def lsmod() -> int:
    print(f"{'Module':<22}{'Size':>6}  Used by")
    for name in modules.loaded_modules(FILES):
        print(f"{name:<22}{16384:>6}  0")
    return 0


def modinfo() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("-F", "--field")
    parser.add_argument("-n", "--filename", dest="field", action="store_const", const="filename")
    parser.add_argument("module")
    request = parser.parse_args()
    path = modules.module_file(FILES, request.module)
    if not path:
        print(f"modinfo: ERROR: Module {request.module} not found.", file=sys.stderr)
        return 1
    fields = {
        "filename": path,
        "version": modules.version_of(request.module),
        "name": modules.canonical(request.module),
    }
    for name, value in fields.items():
        if request.field in (None, name):
            print(value if request.field else f"{name + ':':<16}{value}")
    return 0

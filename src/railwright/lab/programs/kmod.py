"""Stand-ins for modprobe, rmmod, lsmod, modinfo and systemd-modules-load. The real modprobe decides what is loaded."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from railwright.lab.files import HostFiles
from railwright.lab.hardware import modules

FILES = HostFiles(Path("/"))


def modprobe() -> int:
    if {"--show-modversions", "--show-exports"} & set(sys.argv):
        os.execv(modules.KMOD, ["modprobe", *sys.argv[1:]])
    parser = argparse.ArgumentParser()
    for flags in (("-r", "--remove"), ("-n", "--dry-run"), ("-D", "--show-depends"), ("-c", "--showconfig")):
        parser.add_argument(*flags, action="store_true")
    for flags in (("-q", "--quiet"), ("-v", "--verbose"), ("-b", "--use-blacklist"), ("-i", "--ignore-install")):
        parser.add_argument(*flags, action="store_true")
    parser.add_argument("module", nargs="?", default="")
    parser.add_argument("parameters", nargs="*")
    request = parser.parse_args()
    if request.dry_run or request.show_depends or request.showconfig:
        os.execv(modules.KMOD, ["modprobe", *sys.argv[1:]])
    if os.geteuid():
        print(f"modprobe: ERROR: could not insert '{request.module}': Operation not permitted", file=sys.stderr)
        return 1
    if request.remove:
        modules.unload(FILES, request.module)
        return 0
    return _load(sys.argv[1:])


def _load(arguments: list[str]) -> int:
    command = ["modprobe", "--show-depends", *arguments]
    plan = subprocess.run(command, executable=modules.KMOD, stdout=subprocess.PIPE, text=True, check=False)
    for action, _, rest in (line.partition(" ") for line in plan.stdout.splitlines()):
        if action == "install" and subprocess.run(rest, shell=True, check=False).returncode:
            print(f"modprobe: ERROR: Error running install command '{rest.strip()}'", file=sys.stderr)
            return 1
        if action == "insmod":
            path = Path(rest.split()[0])
            if not path.exists():
                print(f"modprobe: ERROR: could not insert '{path.stem}': No such file or directory", file=sys.stderr)
                return 1
            modules.load(FILES, path.stem)
    return plan.returncode


def modules_load() -> int:
    """As systemd-modules-load: a file hides those of its name in later folders, and blacklists count."""
    folders = ("/usr/lib", "/usr/local/lib", "/run", "/etc")
    listings = {path.name: path for folder in folders for path in Path(folder, "modules-load.d").glob("*.conf")}
    texts = [path.read_text(errors="replace") for _, path in sorted(listings.items()) if path.is_file()]
    names = [line.strip() for text in texts for line in text.splitlines() if line.strip()[:1] not in "#;"]
    return max((_load(["--use-blacklist", name]) for name in names), default=0)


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

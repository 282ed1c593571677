"""What modprobe would do with a module, by its own configuration. Nothing is loaded."""

from __future__ import annotations

import re
from typing import Optional

from ..acs.command_line import GRUB_MENU
from ..core.host import Host

MISSING = "is not installed for this kernel"
_REGISTER = "ib_register_peer_memory_client"


def why_not_loaded(host: Host, module: str, *, at_boot: bool) -> Optional[str]:
    """The end of a sentence about the module. A blacklist counts at boot, and not when it is loaded by name."""
    if not host.which("modprobe"):
        return MISSING
    done = host.run(["modprobe", "--show-depends", *["--use-blacklist"] * at_boot, module])
    actions = [line.split() for line in done.stdout.splitlines() if line.strip()]
    commands = [" ".join(words[1:]) for words in actions if words[0] == "install"]
    if any(not re.search(r"modprobe .*(--ignore-install|-i\b)|insmod ", command) for command in commands):
        return "is blocked by an install line in modprobe.d"
    # modprobe goes by its index, which may list a file that is gone.
    files = [host.path(words[1]) for words in actions if words[0] == "insmod"]
    if done.returncode != 0 or not all(file.is_file() and file.stat().st_size for file in files):
        return MISSING
    # Debian loads nvidia-current-peermem in the place of nvidia-peermem.
    name = re.compile(module.replace("_", r"[-_](\w+[-_])*", 1))
    if not any(map(name.search, [*(file.name for file in files), *commands])):
        return "is blocked by a blacklist or an alias in modprobe.d, or on the kernel command line"
    return (
        "is blacklisted on the next boot's kernel command line" if at_boot and _is_blacklisted(host, module) else None
    )


def why_not_inserted(host: Host, module: str) -> Optional[str]:
    """Why the kernel would refuse a peer-memory module, by the versions of its symbols. Not all builds have those."""
    plan = host.run(["modprobe", "--show-depends", module]).stdout
    *needed, own = re.findall(r"(?m)^insmod (\S+)", plan) or [None]
    wanted = _symbols(host, "--show-modversions", own) if own else {}
    if not wanted:
        return None
    if _REGISTER not in wanted:
        return "was built without an RDMA stack that offers peer memory"
    offered = {name: crc for file in needed for name, crc in _symbols(host, "--show-exports", file).items()}
    agree = {name: offered[name] == crc for name, crc in wanted.items() if name in offered}
    # An older kmod misreads the versions in a newer kernel's modules, and then none agrees.
    if any(agree.values()) and not agree.get(_REGISTER):
        return "was built against another RDMA stack than the installed one"
    return None


def _symbols(host: Host, option: str, file: str) -> dict[str, int]:
    shown = host.run(["modprobe", option, file]).stdout
    return {name: int(crc, 16) for crc, name in re.findall(r"(?m)^0x([0-9a-f]+)\t(\S+)$", shown)}


def _is_blacklisted(host: Host, module: str) -> bool:
    """The first entry only: a recovery entry may well block it."""
    entry = re.search(r"(?m)^\s*linux(?:efi)?\s.*", host.read_attribute(GRUB_MENU) or "")
    lists = re.findall(r"\s(?:modprobe\.|module_)blacklist=(\S+)", entry[0] if entry else "")
    return module in ",".join(lists).replace("-", "_").split(",")

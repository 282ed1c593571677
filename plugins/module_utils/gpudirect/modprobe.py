"""What modprobe would do with a module, by its own configuration. Nothing is loaded."""

from __future__ import annotations

import re
from typing import Optional

from ..acs.command_line import GRUB_MENU
from ..core.host import Host

MISSING = "is not installed for this kernel"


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


def _is_blacklisted(host: Host, module: str) -> bool:
    """The first entry only: a recovery entry may well block it."""
    entry = re.search(r"(?m)^\s*linux(?:efi)?\s.*", host.read_attribute(GRUB_MENU) or "")
    lists = re.findall(r"\s(?:modprobe\.|module_)blacklist=(\S+)", entry[0] if entry else "")
    return module in ",".join(lists).replace("-", "_").split(",")

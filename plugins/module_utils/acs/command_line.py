"""ACS through `pci=config_acs=` on the kernel command line, the Debian way and the RHEL way."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Optional

from ..core.assessment import Assessment, Change
from ..core.errors import HostError
from ..core.host import Host
from ..core.steps import RunCommand, WriteFile
from ..pcie.tree import full_address
from .patterns import ISOLATED
from .registers import Bridge

DROP_INS = "/etc/default/grub.d"
DROP_IN = f"{DROP_INS}/railwright-acs.cfg"
GRUB_MENU = "/boot/grub/grub.cfg"
_QUOTED = re.compile(r"""\\.|"[^"]*"|'[^']*'""")

# From a bridge's address to its pattern.
Patterns = Mapping[str, str]


def kernel_patterns(bridges: Iterable[Bridge]) -> dict[str, str]:
    """Leaves out the patterns that the kernel sets by itself, since its command line has a length limit."""
    return {bridge.device.address: str(bridge.pattern) for bridge in bridges if bridge.pattern != ISOLATED}


def parameter(patterns: Patterns) -> str:
    return ";".join(f"{pattern}@{address}" for address, pattern in sorted(patterns.items()))


def argument(patterns: Patterns) -> str:
    return f'pci=config_acs="{parameter(patterns)}"'


def read_patterns(text: Optional[str]) -> dict[str, str]:
    """What a command line, or a script that builds one, sets. The kernel keeps the last such parameter only."""
    lines = [line for line in (text or "").splitlines() if not line.lstrip().startswith("#")]
    found = re.findall(r"[=,]config_acs=([^\s,]*)", re.sub(r"[\\\"']", "", "\n".join(lines)))
    patterns = {}
    for entry in filter(None, found[-1].split(";") if found else ()):
        bits, _, device = entry.partition("@")
        try:
            device = full_address(device)
        except ValueError:
            device = device.lower()  # By path or by IDs, which Railwright never writes.
        patterns[device] = bits.lower().rjust(7, "x")
    return patterns


def configure(host: Host, patterns: Patterns) -> Assessment:
    """Plan the steps that give the next boot these patterns. Raises HostError if a person has to do it."""
    if host.which("update-grub") and host.path("/etc/default/grub").exists():
        return _with_update_grub(host, patterns)
    if host.which("grubby"):
        return _with_grubby(host, patterns)
    if read_patterns(host.read_text("/proc/cmdline")) == patterns:
        return Assessment()  # Booted from the network, by something that already passes them.
    raise HostError(
        "The kernel command line cannot be set, as there is neither update-grub nor grubby. "
        f"Add this where the node's boot is defined: {argument(patterns)}."
    )


def withdraw(host: Host) -> Assessment:
    """Remove Railwright's own drop-in, on a node that no longer needs it."""
    old = host.read_text(DROP_IN)
    if old is None:
        return Assessment()
    change = Change("acs", DROP_IN, parameter(read_patterns(old)), None)
    return Assessment(changes=[change], steps=[WriteFile(DROP_IN, None, then=[["update-grub"]])])


def _with_update_grub(host: Host, patterns: Patterns) -> Assessment:
    names = [name for name in host.list_directory(DROP_INS) if name.endswith(".cfg")]
    paths = {"/etc/default/grub", *(f"{DROP_INS}/{name}" for name in names)} - {DROP_IN}
    others = {path: found for path in sorted(paths) if (found := read_patterns(host.read_text(path)))}
    for path, found in others.items():
        if found != patterns:
            raise HostError(f"{path} sets the wrong ACS patterns for this node. Remove pci=config_acs from it.")

    # A file that rdma_topo or the site has written serves as well as one of Railwright's.
    plan = withdraw(host) if others or not patterns else _write_drop_in(host, patterns)
    menu = host.read_text(GRUB_MENU)
    if others and _ends_early(menu or ""):
        raise HostError(
            "GRUB ends the command line at the first bare semicolon of pci=config_acs. Quote its value in "
            f"{', '.join(others)}, or remove it, and run update-grub."
        )
    if not plan.steps and menu is not None and read_patterns(menu) != patterns:
        plan.changes.append(Change("acs", GRUB_MENU, parameter(read_patterns(menu)) or None, parameter(patterns)))
        plan.steps.append(RunCommand(["update-grub"]))
    return plan


def _write_drop_in(host: Host, patterns: Patterns) -> Assessment:
    old = host.read_text(DROP_IN)
    text = (
        "# Written by Railwright's acs role. The inner quotes keep GRUB from ending the line at a semicolon.\n"
        f'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX pci=config_acs=\\"{parameter(patterns)}\\""\n'
    )
    if old == text:
        return Assessment()
    change = Change("acs", DROP_IN, parameter(read_patterns(old)) or None, parameter(patterns))
    return Assessment(changes=[change], steps=[WriteFile(DROP_IN, text, then=[["update-grub"]])])


def _with_grubby(host: Host, patterns: Patterns) -> Assessment:
    entry = host.run(["grubby", "--info=DEFAULT"], check=True).stdout
    arguments = re.search(r'^args="(.*)"$', entry, re.MULTILINE)
    if arguments is None:
        raise HostError("`grubby --info=DEFAULT` shows no kernel arguments. Set a default kernel and run again.")
    old = read_patterns(arguments[1])
    cut = _ends_early(arguments[1])
    if old == patterns and not cut:
        return Assessment()
    # Every pci= argument is removed, so the site's other options are passed again.
    before = [word for word in arguments[1].split() if word.startswith("pci=")]
    kept = [word for word in (re.sub(r",?config_acs=[^,]*", "", word) for word in before) if word != "pci="]
    after = [word.replace("=,", "=") for word in kept]
    if patterns:
        # Single quotes, because grubby also copies the argument between the double quotes of /etc/default/grub.
        after.append(f"pci=config_acs='{parameter(patterns)}'")
    effective = parameter(old) + (" (unquoted)" if cut else "")
    change = Change("acs", "kernel arguments", effective or None, parameter(patterns) or None)
    return Assessment(changes=[change], steps=[RunCommand(_grubby(after), _grubby(before))])


def _grubby(words: list[str]) -> list[str]:
    # It removes before it adds. --args alone is not enough: some releases replace by the name up to the last `=`.
    return ["grubby", "--update-kernel=ALL", "--remove-args=pci", *([f"--args={' '.join(words)}"] if words else [])]


def _ends_early(entries: str) -> bool:
    """Whether the last boot entry with patterns has a semicolon among them that GRUB takes for a command's end."""
    lines = [line for line in entries.splitlines() if "config_acs=" in line and not line.lstrip().startswith("#")]
    return any(re.search(r"config_acs=\S*;\S", _QUOTED.sub("_", line)) for line in lines[-1:])

"""What the firmware, GRUB and the kernel do to a host at each boot."""

import os
import re
import shlex
import shutil

from railwright.lab.files import HostFiles
from railwright.lab.hardware.attributes import link
from railwright.lab.hardware.pci import ACS_ISOLATION, PciDevice, write_acs_control
from railwright.lab.hardware.platforms import device_paths
from railwright.lab.hardware.sysfs import device_folder
from railwright.lab.hosts import Host

# The files in this folder are mounted over their namesakes in /proc.
PROC_FILES = "/var/lib/lab/proc"
GRUB_CONFIG = "/boot/grub/grub.cfg"
# The kernel that a host says it runs, unless this file names another for its next boot.
RELEASE, RELEASE_FILE = "6.14.0-1008-nvidia", "/var/lib/lab/kernel-release"
ACS_REDIRECTS = 0x2C


def kernel_arguments(grub_config: str) -> list[str]:
    """The first entry's command line. As in GRUB, quotes are removed and a bare semicolon ends the line."""
    entry = re.search(r"^\s*linux\s+(.*)$", grub_config, re.MULTILINE)
    if not entry:
        raise ValueError(f"{GRUB_CONFIG} names no kernel")
    lexer = shlex.shlex(entry[1], posix=True, punctuation_chars=";")
    lexer.whitespace_split = True
    image, *words = lexer
    return [f"BOOT_IMAGE={image}", *(words[: words.index(";")] if ";" in words else words)]


def acs_after_boot(device: PciDevice, arguments: list[str]) -> int:
    """The control word that the kernel leaves: isolation, but for `pci=disable_acs_redir=` and `pci=config_acs=`."""
    pci_options = [option for word in arguments if word.startswith("pci=") for option in word[4:].split(",")]
    last = dict(option.split("=", 1) for option in pci_options if "=" in option)
    for entry in last.get("config_acs", "").split(";"):
        pattern, _, selector = entry.partition("@")
        if not re.fullmatch("[01xX]{1,7}", pattern):
            break  # The kernel gives up at the first entry that it cannot parse.
        if _selects(selector, device):
            # An x keeps the firmware's value, and this firmware leaves every bit clear.
            return int(pattern.lower().replace("x", "0"), 2)
    if any(_selects(selector, device) for selector in last.get("disable_acs_redir", "").split(";")):
        return ACS_ISOLATION & ~ACS_REDIRECTS
    return ACS_ISOLATION


def _selects(selector: str, device: PciDevice) -> bool:
    names = (device.address, device.address.removeprefix("0000:"), f"pci:{device.vendor:04x}:{device.device:04x}")
    return selector.lower() in names


def understood(files: HostFiles, arguments: list[str]) -> list[str]:
    """Without `config_acs=`, on a kernel from before that option."""
    is_old = [int(number) for number in _release(files).split(".")[:2]] < [6, 11]
    return [word for word in arguments if not (is_old and "config_acs=" in word)]


def _release(files: HostFiles) -> str:
    return files.read(RELEASE_FILE).strip() if files.path(RELEASE_FILE).exists() else RELEASE


def reset_pci(host: Host, files: HostFiles, arguments: list[str]) -> None:
    """Set ACS afresh, and derive the IOMMU groups from it: all below a port that does not isolate share one."""
    sys = files.path("/sys")
    shutil.rmtree(sys / "kernel/iommu_groups")
    (sys / "kernel/iommu_groups").mkdir()
    leaky: set[str] = set()
    groups: dict[str, int] = {}
    for path in device_paths(host):
        folder, device = device_folder(sys, path), path[-1]
        if device.has_acs and folder.exists():
            control = acs_after_boot(device, arguments)
            write_acs_control(folder / "config", control)
            if control & ACS_ISOLATION != ACS_ISOLATION:
                leaky.add(device.address)
        if host.platform != "vm" and folder.exists():
            leader = next((above.address for above in path if above.address in leaky), device.address)
            group = sys / "kernel/iommu_groups" / str(groups.setdefault(leader, len(groups)))
            link(group / "devices" / device.address, folder)
            link(folder / "iommu_group", group)


def write_proc_files(host: Host, files: HostFiles, arguments: list[str]) -> None:
    # The machine's own cpuinfo would make every host a guest whenever the machine is one.
    flags = "fpu sse2 avx2 " + ("hypervisor" if host.platform == "vm" else "vmx")
    processor = "Features\t: fp asimd sve2" if host.platform == "gb300" else f"flags\t\t: {flags}"
    files.write(f"{PROC_FILES}/cpuinfo", "".join(f"processor\t: {number}\n{processor}\n\n" for number in range(2)))
    files.write(f"{PROC_FILES}/cmdline", " ".join(arguments) + "\n")
    boot_id = "-".join(os.urandom(size).hex() for size in (4, 2, 2, 2, 6))
    files.write(f"{PROC_FILES}/boot_id", boot_id + "\n")
    files.write(f"{PROC_FILES}/modules", "")
    files.write(f"{PROC_FILES}/osrelease", _release(files) + "\n")
    files.write(f"{PROC_FILES}/kallsyms", "0000000000000000 T pci_enable_acs\n")
    files.mkdir(f"{PROC_FILES}/bus")
    files.mkdir(f"{PROC_FILES}/driver")

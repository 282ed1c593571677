"""The systemd unit that sets the bits again at each boot, with nothing but a shell and coreutils."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence

from ..core.assessment import Assessment, Change
from ..core.boot import find_obstacle_to_command, has_systemd
from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from ..core.steps import Symlink, WriteFile
from . import checks
from .registers import Bridge

NAME = "railwright-acs"
SCRIPT = "/etc/railwright/acs-boot.sh"
UNIT = "/etc/systemd/system/railwright-acs.service"
ENABLED = "/etc/systemd/system/multi-user.target.wants/railwright-acs.service"

_UNIT_TEXT = f"""\
# Written by Railwright's acs role.
[Unit]
Description=Set PCIe ACS for GPUDirect RDMA
Before=slurmd.service kubelet.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh {SCRIPT}

[Install]
WantedBy=multi-user.target
"""

# host_bridge and the steps below it read the routes that pcie/routes.py writes.
_SCRIPT_HEAD = r"""#!/bin/sh
# Written by Railwright's acs role, and run at boot by railwright-acs.service.
# A bridge is found by its route and not by its address, as bus numbers can change between boots.
export LC_ALL=C
devices=${1:-/sys/devices}
status=0

word() { dd if="$1/config" bs=2 skip=$(($2 / 2)) count=1 2>/dev/null | od -An -tu2 | tr -d ' '; }

host_bridge() {
    wanted=$1 place=0
    set -- "$devices"/pci*
    for folder; do
        place=$((place + 1))
        if [ "$wanted" = "${place}of$#" ] || [ "$wanted" = "$(cat "$folder/firmware_node/path" 2>/dev/null)" ]; then
            printf '%s\n' "$folder"
            return 0
        fi
    done
    return 1
}

set_bits() {
    anchor=$1 ids=$3 value=$4 mask=$5
    bridge=$(host_bridge "$anchor") || return 1
    for step in $(echo "$2" | tr / ' '); do
        set -- "$bridge"/*:[0-9a-f][0-9a-f]:"$step"
        [ $# = 1 ] && [ -d "$1" ] || return 1
        bridge=$1
    done
    [ "$(cat "$bridge/vendor"):$(cat "$bridge/device")" = "0x${ids%:*}:0x${ids#*:}" ] || return 1

    offset=256 tries=0
    until [ "$(word "$bridge" $offset)" = 13 ]; do
        next=$(word "$bridge" $((offset + 2)))
        offset=$((${next:-0} >> 4 & 0xffc)) tries=$((tries + 1))
        [ $offset -ge 256 ] && [ $tries -lt 100 ] || return 1
    done
    offset=$((offset + 6))
    old=$(word "$bridge" $offset)
    [ -n "$old" ] || return 1
    new=$((old & ~mask | value))
    [ "$new" = "$old" ] && return 0
    printf "$(printf '\\%03o\\%03o' $((new & 255)) $((new >> 8)))" |
        dd of="$bridge/config" bs=2 seek=$((offset / 2)) count=1 conv=notrunc 2>/dev/null
    [ "$(word "$bridge" $offset)" = "$new" ]
}

acs() {
    set_bits "$@" && return
    printf 'The bridge %s at %s %s is missing or kept its bits. Run the acs role again.\n' "$3" "$1" "$2" >&2
    status=1
}

# host bridge, slots on the way down, vendor:device, value, mask
"""


def boot_script(bridges: Sequence[Bridge], routes: Mapping[str, str]) -> str:
    lines = []
    for bridge in bridges:
        bits = bridge.settable
        words = [*routes[bridge.device.address].split(), bridge.device.ids, f"{bits.value:#04x}", f"{bits.mask:#04x}"]
        lines.append(f"acs {shlex.join(words)}\n")
    return f"{_SCRIPT_HEAD}{''.join(sorted(lines))}exit $status\n"


def is_installed(host: Host) -> bool:
    return os.path.lexists(host.path(ENABLED))


def install(host: Host, bridges: Sequence[Bridge], routes: Mapping[str, str]) -> Assessment:
    plan, link = Assessment(), host.path(ENABLED)
    if os.path.realpath(host.path(UNIT)) == "/dev/null":
        raise HostError(f"{NAME}.service is masked. Unmask it: sudo systemctl unmask {NAME}.service")
    if is_installed(host) and not link.is_symlink():
        raise HostError(f"systemd ignores {ENABLED}, which is not a symlink. Remove it.")
    _plan_file(plan, host, WriteFile(SCRIPT, boot_script(bridges, routes)), f"sets {len(bridges)} bridges")
    _plan_file(plan, host, WriteFile(UNIT, _UNIT_TEXT, then=_reload(host)), "runs the script at boot")
    # A link to /dev/null masks the dependency.
    if not link.is_symlink() or os.path.basename(os.readlink(link)) != f"{NAME}.service":
        plan.changes.append(Change("acs", "railwright-acs.service", "disabled", "enabled"))
        plan.steps.append(Symlink(ENABLED, UNIT))
    return plan


def judge_next_boot(host: Host) -> list[Finding]:
    """Railwright's own files are right. Finds what else would keep systemd from running them."""
    try:
        obstacle = find_obstacle_to_command(host, NAME, UNIT, f"/bin/sh {SCRIPT}", (SCRIPT, ENABLED))
    except HostError as error:
        return [checks.BOOT("unknown", str(error), fix=f"Check on this host: systemctl status {NAME}.service")]
    return [obstacle.as_finding(checks.BOOT, NAME)] if obstacle else []


def remove(host: Host) -> Assessment:
    plan = Assessment()
    if is_installed(host):
        plan.changes.append(Change("acs", "railwright-acs.service", "enabled", "disabled"))
        plan.steps.append(Symlink(ENABLED, None))
    _plan_file(plan, host, WriteFile(UNIT, None, then=_reload(host)), "")
    _plan_file(plan, host, WriteFile(SCRIPT, None), "")
    return plan


def _plan_file(plan: Assessment, host: Host, step: WriteFile, purpose: str) -> None:
    old = host.read_text(step.path)
    if old != step.text:
        plan.changes.append(Change("acs", step.path, None if old is None else "other content", purpose or None))
        plan.steps.append(step)


def _reload(host: Host) -> list[list[str]]:
    return [["systemctl", "daemon-reload"]] if has_systemd(host) else []

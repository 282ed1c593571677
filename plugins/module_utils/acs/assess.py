"""ACS on one host: the live bits, what the next boot will set, and the steps that make both right."""

from __future__ import annotations

from collections.abc import Mapping

from ..core.assessment import Assessment, Change
from ..core.errors import HostError
from ..core.findings import Finding, apply_command, with_blockers_named
from ..core.host import Host
from ..node.hardware import Hardware
from ..pcie.routes import routes
from ..pcie.sysfs import SysfsTree
from ..pcie.tree import Device
from . import boot_unit, checks, command_line, kernel
from .policy import serves_guests
from .rdma_topo import compare_with_rdma_topo
from .register_step import SetAcs
from .registers import UNMANAGED_FIX, Bridge, judge_registers, read_bridges
from .settings import AcsSettings


def assess(host: Host, settings: AcsSettings, hardware: Hardware) -> Assessment:
    reading = read_bridges(hardware, settings)
    result = Assessment(reading.findings)
    if reading.left_alone and hardware.tree.gpus and boot_unit.is_installed(host):
        message = "railwright-acs.service still changes ACS at every boot of this node."
        fix = "Disable the unit, then drain and reboot the node: sudo systemctl disable railwright-acs.service"
        result.findings.append(checks.BOOT("fault", message, fix=fix))
    if reading.bridges is None:
        return result

    if settings.managed:
        result.extend(_manage(host, settings, hardware, reading.bridges))
    else:
        result.findings += judge_registers(reading.bridges, UNMANAGED_FIX)
        result.findings += _audit_boot(host, reading.bridges)
    # rdma_topo does not know conventional platforms, so it is not run on them.
    if hardware.platform != "conventional":
        split = _split_groups(hardware)
        result.findings += compare_with_rdma_topo(host, all(bridge.right for bridge in reading.bridges), bool(split))
        if not any(change.impact == "reboot" for change in result.changes):
            result.findings += _judge_groups(hardware, settings, split)
    return result


def _manage(host: Host, settings: AcsSettings, hardware: Hardware, bridges: list[Bridge]) -> Assessment:
    if not isinstance(hardware.tree, SysfsTree):
        raise TypeError("ACS is managed only on a live PCIe tree.")
    names = routes(hardware.tree)
    try:
        for bridge in bridges:
            if bridge.device.address not in names:
                raise HostError(f"The bridge {bridge.device.address} has no host bridge above it in /sys/devices.")
        if settings.persistence == "kernel" or hardware.platform == "data_direct":
            if settings.from_image:
                return _through_boot_server(host, hardware, bridges, names)
            return _through_kernel(host, hardware, bridges, names)
        if kernel.is_locked_down(host) and not all(bridge.right for bridge in bridges):
            raise HostError(
                "The kernel is in lockdown, as under Secure Boot, and lets nothing write ACS bits. "
                "Set acs_persistence to kernel, or turn ACS off in the BIOS."
            )
        if settings.from_image:
            return _write_registers(bridges, names)
        boot = boot_unit.install(host, bridges, names) if bridges else boot_unit.remove(host)
        boot.extend(command_line.withdraw(host))
    except HostError as error:
        refusal = checks.BOOT("fault", str(error), fix=f"Fix this, then run: {apply_command('acs')}", blocks=("acs",))
        # With no change to its name, a plan would pass over the role and end well.
        wanted = Change("acs", "ACS at boot", None, "the bits that this node needs")
        refused = Assessment(with_blockers_named([*judge_registers(bridges), refusal], "acs"), [wanted])
        needs_kernel = settings.persistence == "kernel" or hardware.platform == "data_direct"
        refused.facts = _kernel_facts(bridges) if settings.from_image and needs_kernel else {}
        return refused
    if bridges and not boot.changes:
        boot.findings += boot_unit.judge_next_boot(host)
    result = _write_registers(bridges, names)
    result.extend(_with_boot_finding(boot))
    return result


def _through_kernel(host: Host, hardware: Hardware, bridges: list[Bridge], names: Mapping[str, str]) -> Assessment:
    patterns = command_line.kernel_patterns(bridges)
    booted = command_line.read_patterns(host.read_text("/proc/cmdline"))
    was_applied = booted == patterns and kernel.shows_patterns_applied(hardware.tree, bridges)
    if patterns and not was_applied:
        kernel.require_patterns_option(host, is_booted=booted == patterns)
    result = command_line.configure(host, patterns)
    result.extend(boot_unit.remove(host))
    if booted != patterns:
        before, after = command_line.parameter(booted) or None, command_line.parameter(patterns) or None
        message = "Reboot pending: the running kernel was started without the ACS patterns that this node needs."
        result = _with_boot_finding(result)
        result.findings += judge_registers(bridges, checks.REBOOT.fix)
        result.findings.append(checks.REBOOT("drift", message, expected=after, actual=before))
        result.changes.append(Change("acs", "running kernel's pci=config_acs", before, after, impact="reboot"))
        return result

    registers = _as_booted(host, bridges, names, was_applied=was_applied)
    result.findings += [each for each in registers.findings if each.check == checks.BOOT.name]
    registers.findings = [each for each in registers.findings if each.check != checks.BOOT.name]
    result = _with_boot_finding(result)
    result.extend(registers)
    return result


def _through_boot_server(host: Host, hardware: Hardware, bridges: list[Bridge], names: Mapping[str, str]) -> Assessment:
    """Whatever GRUB the image holds, the node does not boot through it."""
    patterns = command_line.kernel_patterns(bridges)
    if command_line.read_patterns(host.read_text("/proc/cmdline")) != patterns:
        wanted = command_line.argument(patterns) if patterns else "no pci=config_acs"
        raise HostError(f"The node boots from an image, so its boot server must pass {wanted} to the kernel.")
    was_applied = kernel.shows_patterns_applied(hardware.tree, bridges)
    if patterns and not was_applied:
        kernel.require_patterns_option(host, is_booted=True)
    result = _as_booted(host, bridges, names, was_applied=was_applied)
    result.facts = _kernel_facts(bridges)
    return result


def _kernel_facts(bridges: list[Bridge]) -> dict[str, dict[str, str]]:
    patterns = command_line.kernel_patterns(bridges)
    return {"acs": {"kernel_parameters": command_line.argument(patterns) if patterns else ""}}


def _as_booted(host: Host, bridges: list[Bridge], names: Mapping[str, str], *, was_applied: bool) -> Assessment:
    """The registers of a node whose kernel was started with the right patterns."""
    result = Assessment([checks.REBOOT("ok", "The running kernel was started with the ACS patterns.")])
    if all(bridge.right for bridge in bridges):
        result.findings += judge_registers(bridges)
    elif was_applied and not kernel.is_locked_down(host):
        result.extend(_write_registers(bridges, names))
    else:
        # Writing the bits now would hide this until the next boot, and can fault a Data Direct board.
        message = "The kernel was started with the ACS patterns, but the bridges do not have them."
        fix = "Look for ACS in dmesg, and for a script that runs setpci. Boot 6.14-nvidia or a newer kernel."
        result.findings += [checks.BOOT("fault", message, fix=fix), *judge_registers(bridges, fix)]
    return result


def _write_registers(bridges: list[Bridge], names: Mapping[str, str]) -> Assessment:
    result = Assessment(judge_registers(bridges))
    for bridge in (bridge for bridge in bridges if not bridge.right):
        device, bits = bridge.device, bridge.settable
        before, after = f"{bridge.register.control:#04x}", f"{bridge.target:#04x}"
        result.changes.append(Change("acs", f"ACS of {device.address}", before, after, impact="jobs"))
        result.steps.append(SetAcs(names[device.address], device.ids, bits.value, bits.mask))
    return result


def _with_boot_finding(boot: Assessment) -> Assessment:
    if boot.changes:
        stale = ", ".join(change.target for change in boot.changes)
        message = "The next boot would not set the ACS bits that this node needs."
        boot.findings.append(checks.BOOT("drift", message, configured=f"missing or out of date: {stale}"))
    elif not boot.findings:
        boot.findings.append(checks.BOOT("ok", "The next boot sets the ACS bits that this node needs."))
    return boot


def _audit_boot(host: Host, bridges: list[Bridge]) -> list[Finding]:
    if not bridges or boot_unit.is_installed(host) or command_line.read_patterns(host.read_text("/proc/cmdline")):
        return []
    message = "Railwright found nothing that sets ACS at boot. Unless the BIOS or a script does, a reboot may reset it."
    return [checks.BOOT("advice", message, fix=UNMANAGED_FIX)]


def _split_groups(hardware: Hardware) -> list[Device]:
    """The GPUs that are not in one IOMMU group with the function that does their DMA. Inline, none will do too."""
    group = hardware.tree.iommu_group
    if hardware.platform == "inline" and not serves_guests(hardware):
        return [pair.gpu for pair in hardware.pairs if hardware.is_near(pair) and group(pair.gpu) != group(pair.nic)]
    with_dma = [(pair.gpu, pair.dma) for pair in hardware.pairs if pair.dma]
    return [gpu for gpu, dma in with_dma if group(gpu) is None or group(gpu) != group(dma)]


def _judge_groups(hardware: Hardware, settings: AcsSettings, split: list[Device]) -> list[Finding]:
    if hardware.platform == "data_direct":
        message = "A GPU is not in the IOMMU group of its Data Direct function, so the driver refuses that path."
        faults = [checks.IOMMU_GROUP("fault", message, subject=gpu.address) for gpu in split]
        return faults or [checks.IOMMU_GROUP("ok", "Each GPU shares its DMA function's IOMMU group.")]
    if not split:
        return []
    if settings.persistence == "kernel":
        return [
            checks.IOMMU_GROUP("fault", "A GPU is not in its NIC's IOMMU group.", subject=gpu.address) for gpu in split
        ]
    # No unit can change groups. With the bits right, the path is as direct as on any conventional server.
    message = "GPUs and their NICs are in different IOMMU groups, which `rdma_topo check` counts as a failure."
    return [
        checks.IOMMU_GROUP("advice", message, fix="To join them, set acs_persistence to kernel. That takes a reboot.")
    ]

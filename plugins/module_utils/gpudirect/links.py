"""The PCIe links and the ports that carry the GPUs' traffic."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Optional

from ..core.findings import Finding, Status
from ..core.values import natural_order
from ..node.hardware import Hardware
from ..pcie.adapters import Adapter, Port
from ..pcie.ports import has_planes
from ..pcie.tree import Device, Link, Tree
from . import checks

# Why a port is not active, and what to do.
_NO_MANAGER = (
    " The link is up, but no subnet manager has set it up.",
    "Check that a subnet manager runs on this fabric: sminfo",
)
_NOT_SET_UP = (
    " The link is up, so it is not the cable: this is a virtual function or a DPU's port that has not been set up.",
    "Give the function its GUIDs and policy on the host or DPU that owns it, and check virt_enabled in opensm.conf.",
)
_NO_GUID = (" Its GUID is zero: this is a virtual function that has not been set up.", _NOT_SET_UP[1])
_DISABLED = (" It is disabled.", "Find out who disabled it, or why the HCA did: mlxlink -d DEVICE")


def judge_pcie_links(hardware: Hardware) -> list[Finding]:
    tree = hardware.tree
    ends = dict.fromkeys([*tree.gpus, *(pair.nic for pair in hardware.pairs)])
    # From the root port down, every second bridge is a switch's upstream port: the lower end of a link.
    uplinks = dict.fromkeys(bridge for end in ends for bridge in tree.above(end)[1::2])
    # The bridges of a virtual machine are emulated, and may have no link to read.
    real = [bridge for bridge in uplinks if not hardware.guest or tree.link(bridge)]
    findings = [finding for device in (*ends, *real) for finding in _judge_link(tree, device)]
    if all(finding.status == "advice" for finding in findings):
        findings.append(checks.PCIE_LINK("ok", "The PCIe links of GPUs and rails have trained fully."))
    return findings


def judge_rail_ports(hardware: Hardware, rate: Optional[int]) -> list[Finding]:
    named = {rail.function.card for rail in hardware.rails}
    fix = "Load mlx5_ib, and look for the driver's errors in dmesg."
    driverless = [
        checks.PORT("fault", "A GPU's NIC has no RDMA device.", subject=nic.address, fix=fix)
        for nic in dict.fromkeys(pair.nic for pair in hardware.pairs)
        if nic.card not in named and not nic.passed_through
    ]
    used = [replace(rail.adapter, ports=tuple(hardware.ports_of(rail))) for rail in hardware.used_rails]
    findings = driverless + judge_ports(used, rate)
    if not findings and used:
        findings = [checks.PORT("ok", f"All {sum(bool(each.ports) for each in used)} rails are active at full rate.")]
    return findings + _uncabled(hardware)


def _uncabled(hardware: Hardware) -> list[Finding]:
    planar = {adapter.name for adapter in hardware.adapters if has_planes(adapter)}
    names = sorted((f"{name}:{port}" for name, port in hardware.unused_ports if name not in planar), key=natural_order)
    message = "Each rail's card has one link only, so its other port is taken to have no cable."
    fix = "To say which ports are cabled, list them in gpudirect_pairs."
    return [checks.PORT("advice", message, actual=f"down: {', '.join(names)}", fix=fix)] if names else []


def judge_ports(adapters: Sequence[Adapter], rate: Optional[float]) -> list[Finding]:
    ports = [(f"{adapter.name}:{port.number}", port) for adapter in adapters for port in adapter.ports]
    expected = rate or max((port.rate or 0 for _, port in ports if port.state == "active"), default=0)
    return [finding for name, port in ports for finding in _judge_port(name, port, expected)]


def _judge_port(name: str, port: Port, expected: float) -> list[Finding]:
    if port.state is None or (port.state == "active" and port.rate is None):
        return [checks.PORT("unknown", "A port's state or rate cannot be read.", subject=name, fix="Run `ibstat`.")]
    if port.state != "active":
        hint, fix = _why_not_active(port)
        message = f"A rail's port is not active.{hint}"
        return [checks.PORT("fault", message, subject=name, expected="active", actual=port.state, fix=fix)]
    if port.rate and port.rate < expected:
        wanted, actual = f"{expected:g} Gb/s", f"{port.rate:g} Gb/s"
        return [checks.PORT("fault", "A rail's port runs slow.", subject=name, expected=wanted, actual=actual)]
    return []


def _why_not_active(port: Port) -> tuple[str, Optional[str]]:
    if port.lacks_guid and port.infiniband:
        return _NO_GUID
    if port.state == "init":
        return _NO_MANAGER
    # An Ethernet port that is down shows as disabled, whatever the cause.
    if port.state == "down" and port.infiniband and port.physical:
        return _NOT_SET_UP if port.physical == "up" else _DISABLED
    return "", None


def _judge_link(tree: Tree, device: Device) -> list[Finding]:
    link = tree.link(device)
    kind = "GPU" if device.is_gpu else "NIC" if device.is_nic else "switch"
    if link is None:
        message, fix = f"The PCIe link of a {kind} cannot be read.", "Read it with `sudo lspci -vvv`."
        return [checks.PCIE_LINK("unknown", message, subject=device.address, fix=fix)]
    slot = next((tree.link(parent) for parent in tree.above(device)[-1:]), None) or link
    findings = []
    for name, actual, own, offered, unit in _measures(device, link, slot):
        # A link that the slot limits is how the node was built; one that is under both ends' limits is broken.
        status: Status = "fault" if actual < min(own, offered) else "advice"
        if actual < own and (status == "fault" or device.is_nic):
            cause = "has trained down" if status == "fault" else "is limited by its slot"
            findings.append(
                checks.PCIE_LINK(
                    status,
                    f"The {name} of a {kind}'s PCIe link {cause}.",
                    subject=device.address,
                    expected=unit.format(min(own, offered) if status == "fault" else own),
                    actual=unit.format(actual),
                    fix=None if status == "fault" else "Move the card to a better slot, if the node has one.",
                )
            )
    return findings


def _measures(device: Device, link: Link, slot: Link) -> list[tuple[str, float, float, float, str]]:
    # An idle GPU lowers its link's speed to save power, so only a NIC's speed says anything.
    speed = [("speed", link.speed, link.max_speed, slot.max_speed, "{:g} GT/s")] if device.is_nic else []
    return [("width", link.width, link.max_width, slot.max_width, "x{:g}"), *speed]

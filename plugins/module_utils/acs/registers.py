"""The live ACS bits, compared with the wanted ones."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Optional

from ..core.errors import HostError
from ..core.findings import Finding, apply_command, with_blockers_named
from ..node.hardware import Hardware
from ..pcie.tree import AcsRegister, Device, Tree
from . import checks
from .patterns import Pattern, bit_names
from .policy import Wanted, platform_of, serves_guests, wanted_patterns
from .settings import AcsSettings

UNMANAGED_FIX = f"Set acs_policy to auto, then run: {apply_command('acs')}"


@dataclass(frozen=True)
class Bridge:
    device: Device
    pattern: Pattern
    register: AcsRegister

    @property
    def settable(self) -> Pattern:
        return self.pattern.within(self.register.capability)

    @property
    def target(self) -> int:
        return self.settable.applied_to(self.register.control)

    @property
    def right(self) -> bool:
        return self.target == self.register.control


@dataclass
class BridgeSurvey:
    findings: list[Finding] = field(default_factory=list)
    # None unless every bridge that matters was read. Nothing is changed after a partial read.
    bridges: Optional[list[Bridge]] = None
    left_alone: bool = False


def read_bridges(hardware: Hardware, settings: AcsSettings) -> BridgeSurvey:
    blocks = ("acs",) if settings.managed else ()
    try:
        refusal = _refusal(hardware, settings)
        if refusal:
            return BridgeSurvey([refusal], left_alone=True)
        wanted = wanted_patterns(hardware, settings)
    except HostError as error:
        fix = "Read the node as root, and look for missing devices in `lspci`."
        return BridgeSurvey([checks.POLICY("unknown", str(error), fix=fix, blocks=blocks)])
    reading = _read_registers(hardware.tree, wanted, settings, blocks)
    reading.findings.insert(0, checks.POLICY("ok", f"The {platform_of(hardware, settings)} ACS policy applies."))
    return reading


def judge_registers(bridges: list[Bridge], fix: Optional[str] = None) -> list[Finding]:
    findings = [_wrong_bits(bridge, fix) for bridge in bridges if not bridge.right]
    if not findings:
        findings.append(checks.EFFECTIVE("ok", f"ACS is right on the {len(bridges)} bridges that matter."))
    for bridge in bridges:
        missing = bit_names(bridge.pattern.value & ~bridge.register.capability)
        if missing:
            message = f"The bridge does not implement {missing}, which its pattern {bridge.pattern} sets."
            remedy = "Test whether GPUDirect RDMA works: railwright validate"
            findings.append(checks.EFFECTIVE("advice", message, subject=bridge.device.address, fix=remedy))
    return findings


def _refusal(hardware: Hardware, settings: AcsSettings) -> Optional[Finding]:
    if not hardware.tree.gpus and settings.policy != "manual":
        message = "ACS is left alone: there is no NVIDIA GPU, and so no peer-to-peer path."
        return checks.POLICY("advice", message, fix="Look for the GPUs in `lspci -d 10de:`.")
    if settings.allow_virtual or not (hardware.guest or serves_guests(hardware)):
        return None
    reason = (
        "this is a virtual machine, and its hypervisor owns the real bridges"
        if hardware.guest
        else "this host is set up to pass devices to guests, and clearing ACS would remove their isolation"
    )
    fix = "Set acs_allow_virtual to true, if isolation between devices is not needed here."
    return checks.POLICY("advice", f"ACS is left alone: {reason}.", fix=fix)


def _read_registers(tree: Tree, wanted: Wanted, settings: AcsSettings, blocks: tuple[str, ...]) -> BridgeSurvey:
    bridges, problems = [], []
    for device, pattern in wanted.items():
        try:
            register = tree.acs(device)
        except HostError as error:
            message = f"A bridge's ACS bits are not known: {error}."
            fix = "Read the node as root (become; `sudo lspci -vvv` for a saved file), and look for errors in dmesg."
            problems.append(checks.EFFECTIVE("unknown", message, subject=device.address, fix=fix, blocks=blocks))
            continue
        if register:
            bridges.append(Bridge(device, pattern, register))
        elif device.address in settings.bridges:
            message, fix = "A bridge in acs_bridges has no ACS.", "Remove it from acs_bridges."
            problems.append(checks.EFFECTIVE("fault", message, subject=device.address, fix=fix, blocks=blocks))
    if problems:
        wrong = [
            _wrong_bits(bridge, None if settings.managed else UNMANAGED_FIX) for bridge in bridges if not bridge.right
        ]
        return BridgeSurvey(with_blockers_named(problems + wrong, "acs"))
    return BridgeSurvey(bridges=bridges)


def _wrong_bits(bridge: Bridge, fix: Optional[str]) -> Finding:
    control = bridge.register.control
    wrong = {"on": bit_names(control & ~bridge.target), "off": bit_names(bridge.target & ~control)}
    states = " and ".join(f"{names} {state}" for state, names in wrong.items() if names)
    return checks.EFFECTIVE(
        "drift",
        f"A bridge has {states}, where GPUDirect RDMA needs the ACS pattern {bridge.pattern}.",
        subject=bridge.device.address,
        expected=f"{bridge.target:#04x}",
        actual=f"{control:#04x}",
        fix=fix,
    )

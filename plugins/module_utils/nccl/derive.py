"""The few settings that follow from a node's hardware and the fabric's settings. NCCL tunes the rest itself."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import Optional

from ..core.findings import Finding
from ..node.hardware import Hardware
from . import checks
from .document import Document, ManagedKey, Model
from .plugin import Plugin
from .reading import listed_devices, read_integer
from .settings import NcclSettings
from .variables import ADAPTIVE_ROUTING, COLLNET

HCA = "NCCL_IB_HCA"
SERVICE_LEVEL = "NCCL_IB_SL"
_DECLARED = "declared in "
_RAILS_REASON = "the {} InfiniBand rails of this node's {} GPUs, by exact name, so that NCCL takes no other adapter."


def derive(
    settings: NcclSettings, hardware: Hardware, plugin: Optional[Plugin], current: Document
) -> tuple[Model, list[Finding]]:
    model, findings = Model(), []
    if HCA not in settings.declared:
        findings.append(_add_rails(model, hardware, current.managed.get(HCA)))
    if hardware.infiniband_rails:
        _add_routing(model, settings, current.values.get(SERVICE_LEVEL))
        findings += _add_sharp(model, settings, bool(settings.sharp_plugin or plugin), plugin)
    else:
        # Keep these keys: the rails may return with the driver, and other nodes' ranks need the same settings here.
        model.undecided |= {ADAPTIVE_ROUTING, SERVICE_LEVEL, COLLNET}
    _add_kept_and_declared(model, settings, current)
    return model, findings


def derive_without_hardware(
    settings: NcclSettings, current: Document, given: Collection[str]
) -> tuple[Model, list[Finding]]:
    """For a saved file. Assumes that the node has InfiniBand rails, and keeps the keys of variables not `given`."""
    model = Model(undecided={HCA})
    _add_routing(model, settings, current.values.get(SERVICE_LEVEL))
    findings = _add_sharp(model, settings, settings.sharp_plugin is not False)
    for name, entry in current.managed.items():
        if declared_in(entry.reason) not in (None, *given):
            model.entries[name] = entry
    _add_kept_and_declared(model, settings, current)
    return model, [] if settings.sharp_plugin is None else findings


def declared_in(reason: str) -> Optional[str]:
    """The variable that a key's reason names. None for a derived key."""
    return reason.removeprefix(_DECLARED).removesuffix(".") if reason.startswith(_DECLARED) else None


def _add_kept_and_declared(model: Model, settings: NcclSettings, current: Document) -> None:
    # A key that was derived earlier stays in every file. A declared key is removed when its declaration is.
    for name, entry in current.managed.items():
        if name in model.undecided and declared_in(entry.reason) is None:
            model.entries[name] = entry
    for name, declared in settings.declared.items():
        if declared.value is None:
            model.entries.pop(name, None)
            model.removed.add(name)
        else:
            model.entries[name] = ManagedKey(declared.value, f"{_DECLARED}{declared.source}.")


def _add_rails(model: Model, hardware: Hardware, written: Optional[ManagedKey]) -> Finding:
    names = [rail.adapter.name for rail in hardware.infiniband_rails]
    earlier, gpus_then = _earlier_rails(written)
    if written and len(names) < len(earlier) and _has_lost_hardware(hardware, earlier, gpus_then):
        model.entries[HCA] = written
        message = f"The node has lost a rail or a GPU since {HCA} was written, so the list is kept as it is."
        return checks.RAILS("fault", message, expected=",".join(earlier), actual=",".join(names) or "none")
    if earlier and set(earlier) < set(names) and _rails_are_ambiguous(hardware):
        names = earlier
    if not names:
        model.undecided.add(HCA)
        message = f"{HCA} is not set, as no GPU has an InfiniBand adapter."
        return checks.RAILS("advice", message, fix="On RoCE, declare it in nccl_env.")
    if _rails_are_a_guess(hardware):
        model.undecided.add(HCA)
        message = f"{HCA} is not set: this virtual machine does not show which adapters are its rails."
        return checks.RAILS("advice", message, fix="List each GPU's NICs in gpudirect_pairs.")
    model.entries[HCA] = ManagedKey(f"={','.join(names)}", _RAILS_REASON.format(len(names), len(hardware.tree.gpus)))
    return checks.RAILS("ok", f"The node has {len(names)} InfiniBand rails.")


def _rails_are_a_guess(hardware: Hardware) -> bool:
    return hardware.guest and any(pair.tied and not hardware.is_near(pair) for pair in hardware.pairs)


def _earlier_rails(written: Optional[ManagedKey]) -> tuple[list[str], int]:
    """The rails and the number of GPUs when the list was derived. A wrong count in its comment shows an edit."""
    counts = re.fullmatch(_RAILS_REASON.format(*["([0-9]{1,3})"] * 2), written.reason) if written else None
    names = listed_devices(written.value) if written else []
    return (names, int(counts[2])) if counts and int(counts[1]) == len(names) else ([], 0)


def _has_lost_hardware(hardware: Hardware, earlier: Sequence[str], gpus_then: int) -> bool:
    gpus = len(hardware.tree.gpus)
    present = {adapter.name for adapter in hardware.adapters}
    return len(hardware.declared) < gpus and (gpus < gpus_then or not present.issuperset(earlier))


def _rails_are_ambiguous(hardware: Hardware) -> bool:
    """While a port is down, its rate and its fabric cannot distinguish a rail from a storage card."""
    down = any(port.state != "active" for rail in hardware.rails for port in rail.adapter.ports)
    return down and any(pair.tied for pair in hardware.pairs)


def _add_routing(model: Model, settings: NcclSettings, level_now: Optional[str]) -> None:
    if settings.adaptive_routing is None:
        model.undecided |= {ADAPTIVE_ROUTING, SERVICE_LEVEL}
    elif settings.adaptive_routing:
        model.entries[ADAPTIVE_ROUTING] = ManagedKey(
            "1", "the fabric routes adaptively, so data may arrive out of order."
        )
        if settings.service_levels:
            now = read_integer(level_now or "")[0]
            level = now if now in settings.service_levels else min(settings.service_levels)
            model.entries[SERVICE_LEVEL] = ManagedKey(str(level), "a service level that the fabric routes adaptively.")


def _add_sharp(model: Model, settings: NcclSettings, has_plugin: bool, found: Optional[Plugin] = None) -> list[Finding]:
    if settings.sharp is None:
        model.undecided.add(COLLNET)
    if not settings.sharp:
        return []
    if has_plugin:
        model.entries[COLLNET] = ManagedKey("1", "SHARP is enabled on the fabric, and jobs have its plugin.")
        if found and not found.is_on_loader_path:
            message = "NCCL's SHARP plugin is on no library path, so only jobs that load HPC-X use SHARP."
            fix = "Add its folder and sharp/lib to /etc/ld.so.conf.d and run ldconfig, or set nccl_sharp_plugin."
            return [checks.SHARP_PLUGIN("advice", message, actual=found.path, fix=fix)]
        return [checks.SHARP_PLUGIN("ok", "Jobs have NCCL's SHARP plugin.")]
    message = "SHARP is enabled, but NCCL's plugin for it is not on this node, so jobs here do not use it."
    return [checks.SHARP_PLUGIN("fault" if settings.sharp_plugin is None else "advice", message)]

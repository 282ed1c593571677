"""The firmware of one host's adapters."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..core.assessment import Assessment
from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from ..node.hardware import Hardware
from . import checks
from .chips import MELLANOX
from .flint import parse_flint
from .hca import Hca, judge_flash, judge_versions, summarise
from .settings import FirmwareSettings
from .versions import Version, read_version

FLINT_TIMEOUT = 15


def assess(host: Host, settings: FirmwareSettings, hardware: Hardware, flashed: bool = False) -> Assessment:
    """The running version comes from sysfs. Reading the flash takes a process for each card, so it is optional."""
    if hardware.passthrough and not hardware.adapters:
        message = "The adapters belong to guests, so their firmware cannot be read here."
        return Assessment([checks.MINIMUM("advice", message, fix="Check it from inside the guests.")])
    rails = {rail.adapter.name for rail in hardware.infiniband_rails}
    hcas = []
    # The functions of a card share one flash, which is read through the first.
    cards: dict[str, tuple[Hca, str]] = {}
    for adapter in hardware.adapters:
        device = hardware.tree.devices.get(adapter.address or "")
        if device and device.vendor == MELLANOX and not device.virtual_function:
            rail = adapter.name in rails if rails else adapter.infiniband
            rail = rail and adapter.address not in hardware.nvswitch_managers
            hcas.append(Hca(adapter.name, read_version(adapter.firmware), adapter.psid, rail=rail))
            cards.setdefault(device.card, (hcas[-1], device.address))
    findings = judge_versions(settings, hcas)
    if flashed and not hardware.guest:
        findings += _judge_flash(host, cards.values())
    return Assessment(findings, facts={"hca_firmware": summarise(hcas)})


def _judge_flash(host: Host, cards: Iterable[tuple[Hca, str]]) -> list[Finding]:
    flint = host.which("flint") or host.which("mstflint")
    if flint is None:
        return [checks.PENDING("advice", "The flash was not read: flint is missing.", fix="Install mstflint or MFT.")]
    read, unread = [], []
    for hca, address in cards:
        try:
            flashed = _ask_flint(host, flint, address)
        except HostError as error:
            # If flint hangs on this card, it would hang on the others too.
            unread.append(_unread(hca, str(error)))
            break
        if isinstance(flashed, Version):
            read.append(replace(hca, flashed=flashed))
        else:
            unread.append(_unread(hca, flashed))
    return unread + [finding for finding in judge_flash(read) if finding.status != "ok" or not unread]


def _ask_flint(host: Host, flint: str, address: str) -> Version | str:
    """The flashed version, or why there is none."""
    done = host.run([flint, "-d", address, "query"], timeout=FLINT_TIMEOUT)
    image = parse_flint(done.stdout.splitlines()) if done.returncode == 0 else None
    return image.flashed if image else done.last_line


def _unread(hca: Hca, reason: str) -> Finding:
    # Some healthy boards never answer flint, and the running version is known without it.
    fix = "Run `flint -d DEVICE query` as root to see why."
    return checks.PENDING("advice", "The flash was not read.", subject=hca.name, actual=reason, fix=fix)

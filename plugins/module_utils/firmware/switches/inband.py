"""Reads switch firmware over the fabric with flint, which is the only way to reach an unmanaged switch."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, Optional

from ...core.assessment import Assessment
from ...core.errors import HostError
from ...core.host import Host
from ...core.values import format_guid
from ...topology.discovery import LocalPort, discover
from ...topology.model import Node
from ...topology.planes import as_cabled
from ...topology.query_port import choose_port
from ...topology.silent_ports import has_every_switch
from ..chips import BY_DEVICE_ID
from ..flint import parse_flint
from ..settings import SwitchSettings
from .readings import ChipFirmware, assess_readings, unread


def assess(
    host: Host,
    settings: SwitchSettings,
    declared: Optional[LocalPort] = None,
    read_elsewhere: Collection[str] = (),
    opensm: Optional[Mapping[str, Any]] = None,
) -> Assessment:
    """`read_elsewhere` names the managed switches that are asked over SSH instead. For `opensm`, see `choose_port`."""
    chosen = choose_port(host, declared, opensm)
    port = chosen.local
    try:
        topology = discover(host, port)
    except HostError as error:
        return Assessment([unread(settings.required, f"The switches could not be listed: {error}")])
    skipped = set(map(short_name, read_elsewhere))
    switches = [switch for switch in as_cabled(topology).switches if short_name(switch.name) not in skipped]
    flint = host.which("flint") or host.which("mstflint")
    if switches and not flint:
        problem = "Neither flint nor mstflint is installed. Install one, or set firmware_in_band to false."
        return Assessment([unread(settings.required, problem)])

    chips = [(switch.name, topology.nodes[guid]) for switch in switches for guid in switch.chips or (switch.guid,)]
    with ThreadPoolExecutor(settings.parallel) as pool:
        readings = list(pool.map(partial(_query, host, str(flint), port, settings.timeout), chips))
    missing = "A chip of the switch is missing from the fabric."
    readings += [ChipFirmware(switch.name, problem=missing) for switch in switches if switch.chips_missing]
    assessment = assess_readings(settings.required, readings)
    if not has_every_switch(topology):
        problem = f"Part of the fabric did not answer, so some switches may be missing: {topology.gaps[0]}"
        assessment.findings.append(unread(settings.required, problem))
    # Another fabric's switches say nothing about those that SHARP would run on.
    wrong_fabric = [finding for finding in chosen.judge(topology) if finding.status != "ok"]
    assessment.findings += [replace(unread(settings.required, each.message), fix=each.fix) for each in wrong_fabric]
    return assessment


def short_name(name: str) -> str:
    """The same for an inventory's core1.example.org and the fabric's CORE1/L07. An address is left whole."""
    first = name.partition("/")[0].partition(".")[0].lower()
    return name if first.isdigit() else first


def _query(host: Host, flint: str, port: Optional[LocalPort], timeout: float, named: tuple[str, Node]) -> ChipFirmware:
    """`named` is a chip, with the name of the switch that it is in."""
    name, switch = named

    def failed(problem: str) -> ChipFirmware:
        return ChipFirmware(name, format_guid(switch.guid), problem=problem)

    if switch.lid is None:
        return failed("The switch has no LID, so no subnet manager has set it up.")
    device = _device(switch.lid, port)
    try:
        done = host.run([flint, "-d", device, "query"], timeout=timeout)
    except HostError as error:
        return failed(str(error))
    if done.returncode != 0:
        # Without the LID, so that reports can group the switches that fail in the same way.
        return failed(f"flint failed: {done.last_line.replace(device, 'LID')[:200]}")
    image = parse_flint(done.stdout.splitlines())
    if image is None:
        return failed("flint gave no firmware version.")
    chip = BY_DEVICE_ID.get(switch.device_id)
    if chip and chip.family != image.running.family:
        return failed(f"flint gave {image.running}, which is not a {chip.title} version. Its LID may have changed.")
    return ChipFirmware(name, format_guid(switch.guid), image.running, image.flashed, image.psid)


def _device(lid: int, port: Optional[LocalPort]) -> str:
    return f"lid-{lid:#x}" + (f",{port.device},{port.number}" if port else "")

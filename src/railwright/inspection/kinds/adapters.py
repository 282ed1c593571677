"""Saved output about adapters: their ports and their firmware."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

from ansible_collections.railwright.fabric.plugins.module_utils.causes.ibdiagnet import IBDIAGNET
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.chips import BY_FAMILY
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.hca import (
    Hca,
    judge_flash,
    judge_versions,
    summarise,
)
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.switches.readings import (
    ChipFirmware,
    assess_readings,
)
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.versions import read_version
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect import checks as gpudirect
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.links import judge_ports
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import (
    parse_settings as gpudirect_settings,
)
from ansible_collections.railwright.fabric.plugins.module_utils.pcie.adapters import Adapter
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.firmware import mixed_firmware
from railwright.inspection.fabric.rates import LAST_RESORT, SDR_GBPS
from railwright.inspection.kind import MEBIBYTE, Kind, Saved
from railwright.inspection.node.checks import WHOLE
from railwright.inspection.node.endings import broken_line
from railwright.inspection.node.firmware_tools import query_gap, read_versions
from railwright.inspection.node.ports import ATTRIBUTE, DEVICE, RDMA_LINK, STATE, read_listing
from railwright.inspection.reading import squeezed

SIZE_LIMIT = 8 * MEBIBYTE
_STATES = {"active": "Active", "armed": "Armed", "init": "Initializing", "down": "Down"}
_FIRMWARE_MARK = re.compile(r"Image type: ?FS|FW Version: ?[0-9]|PCI Device Name: |hw_dev_id: ?0x|.*<Device pciName=")
_PORTS_MARK = re.compile(
    r"CA '([^']+)'\s*$|hca_id:\s*(\S+)|Infiniband device '(?:([^']+)' port 1 |[^']+' port )"
    r"|/sys/class/infiniband/\S+/(?:state|fw_ver):|link \S+/\d+ (?:subnet_prefix|state) "
)


def _recognise_ports(lines: list[str]) -> int:
    first = list(squeezed(lines[:50]))
    if any(DEVICE.fullmatch(line) or ATTRIBUTE.fullmatch(line) or _is_rdma_link(line) for line in first):
        return 2
    return int(any(map(STATE.fullmatch, first)))


def _is_rdma_link(line: str) -> bool:
    return bool((found := RDMA_LINK.match(line)) and found["state"])


def _judge_ports(saved: Saved) -> Report:
    settings, rate = parse_settings(saved.role("firmware")), gpudirect_settings(saved.role("gpudirect")).rate
    listing = read_listing(saved.lines())
    adapters = listing.adapters
    if not adapters:
        raise InputError("It lists no adapter. Save the output of `ibstat`.")
    gap = listing.gap or broken_line(saved)
    findings = [WHOLE("unknown", f"The list is incomplete: {gap}.")] if gap else []
    rails = _likely_rails(adapters)
    findings += _port_findings(rails, rate) + _unused_ports([one for one in adapters if one not in rails])
    hcas = [Hca(one.name, read_version(one.firmware), one.psid, rail=one in rails) for one in adapters]
    if any(adapter.firmware for adapter in adapters):  # ibstatus prints none.
        findings += judge_versions(settings, hcas) + mixed_firmware({None: summarise(hcas)})
    ports = [
        {
            "device": adapter.name,
            "port": port.number,
            "state": _STATES.get(port.state or ""),
            "rate": port.rate,
            "link_layer": "InfiniBand" if port.infiniband else "Ethernet",
            "firmware": adapter.firmware,
        }
        for adapter in adapters
        for port in adapter.ports
    ]
    findings = findings or [WHOLE("unknown", "The file shows no port's state and no firmware version.")]
    return Report(kind="ibstat", facts={"ports": ports, "hca_firmware": summarise(hcas)}, findings=findings)


def _likely_rails(adapters: list[Adapter]) -> list[Adapter]:
    """A list of ports does not say which are rails: take the InfiniBand ones, or on RoCE the commonest chip."""
    families = [(adapter.firmware or "").partition(".")[0] for adapter in adapters]
    commonest = Counter(families).most_common(1)[0][0]
    same_chip = [adapter for adapter, family in zip(adapters, families, strict=True) if family == commonest]
    return [adapter for adapter in adapters if adapter.infiniband] or same_chip


def _port_findings(rails: list[Adapter], rate: int | None) -> list[Finding]:
    ports = [port for rail in rails for port in rail.ports]
    findings = judge_ports(rails, rate)
    if rate is None and not any(port.rate for port in ports):  # ibv_devinfo prints none without -v.
        findings = [finding for finding in findings if finding.status != "unknown"]
    elif rate is None:
        # Storage and NVSwitch management ports are slower by design.
        fix = "If it is a rail, check the cable. To require one rate on every port, add -e gpudirect_rate=GBPS."
        findings = [
            replace(finding, status="advice", message="A port is slower than the fastest.", fix=fix)
            if (finding.actual or "").endswith("Gb/s")
            else finding
            for finding in findings
        ]
    if rate is None:
        slowest = {
            f"{rail.name}:{port.number}": f"{port.rate:g} Gb/s"
            for rail in rails
            for port in rail.ports
            if port.infiniband and port.state == "active" and port.rate and port.rate <= SDR_GBPS
        }
        findings = [finding for finding in findings if finding.subject not in slowest]
        findings += [gpudirect.PORT("fault", LAST_RESORT, subject=name, actual=each) for name, each in slowest.items()]
    if ports and all(port.state for port in ports) and all(finding.status == "advice" for finding in findings):
        findings.append(gpudirect.PORT("ok", "Every port that looks like a rail is active."))
    return findings


def _unused_ports(others: list[Adapter]) -> list[Finding]:
    message, fix = "An Ethernet port that does not look like a rail is down.", "Check its cable, if it should be up."
    return [
        gpudirect.PORT("advice", message, subject=f"{adapter.name}:{port.number}", actual="down", fix=fix)
        for adapter in others
        for port in adapter.ports
        if port.state == "down"
    ]


def _recognise_firmware(lines: list[str]) -> int:
    return 2 if any(map(_FIRMWARE_MARK.match, squeezed(lines[:50]))) else 0


def _judge_firmware(saved: Saved) -> Report:
    settings = parse_settings(saved.role("firmware"))
    lines = list(saved.lines())
    devices = read_versions(lines)
    if not devices:
        raise InputError("It shows no firmware version. Save the output of `flint -d DEVICE query`.")
    hcas = [device for device in devices if device.running and not _is_switch(device)]
    switches = [ChipFirmware(None, one.name, one.running, one.flashed, one.psid) for one in devices if _is_switch(one)]
    findings = assess_readings(settings, switches).findings
    findings += judge_versions(settings, hcas) + judge_flash(hcas) if hcas else []
    message = "The file does not prove which firmware runs: the tool failed, is too old for the chip, or was cut off."
    findings += [WHOLE("unknown", message, subject=device.name) for device in devices if device.running is None]
    if all(device.running for device in devices) and (gap := query_gap(lines) or broken_line(saved)):
        findings.append(WHOLE("unknown", f"The output is incomplete: {gap}."))
    rows = [
        {
            "device": one.name,
            "psid": one.psid,
            "running": one.running and one.running.text,
            "flashed": one.flashed and one.flashed.text,
        }
        for one in devices
    ]
    return Report(kind="firmware", facts={"devices": rows}, findings=findings)


def _is_switch(device: Hca) -> bool:
    """An unknown chip, such as an Ethernet switch's, counts as a switch: that judge reports it as unknown."""
    if device.running is None:
        return False
    chip = BY_FAMILY.get(device.running.family)
    return chip is None or chip.kind == "switch"


KINDS = (
    Kind(
        "ibstat",
        "ibstat, ibstatus, ibv_devinfo, rdma link, or grep through /sys/class/infiniband",
        _recognise_ports,
        _judge_ports,
        SIZE_LIMIT,
        _PORTS_MARK,
        scrap=re.compile(r"(?:State: (?:Down|Initializing|Armed)|state:\s*(?:\d: |PORT_)(?:DOWN|INIT|ARMED))\b"),
    ),
    Kind(
        "firmware",
        "A query by flint, mlxfwmanager, mlxup or vendstat",
        _recognise_firmware,
        _judge_firmware,
        SIZE_LIMIT,
        re.compile(r"Image type:\s*FS|Querying Mellanox devices firmware|hw_dev_id:\s*0x"),
        reads=(IBDIAGNET,),  # The firmware tools begin their errors as it does.
    ),
)

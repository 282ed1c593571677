"""Everything about one GPU node in one reading."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Optional

from ..acs import checks as acs_checks
from ..core.assessment import Assessment
from ..core.errors import RailwrightError
from ..core.findings import Finding
from ..core.host import Host
from ..firmware.chips import BY_DEVICE_ID, BY_FAMILY
from ..firmware.versions import read_version
from ..gpudirect import checks as gpudirect_checks
from ..gpudirect.settings import parse_settings as gpudirect_settings
from ..nccl.plugin import find_sharp_plugin
from ..pcie.adapters import is_ipoib_up
from ..pcie.pairing import MissingGpuError
from . import checks
from .hardware import Hardware, Rail, read_hardware
from .subjects import SUBJECTS

Subjects = dict[str, Callable[[], Assessment]]


def survey(host: Host, options: Mapping[str, Any], deep: bool = False) -> Assessment:
    """`options` is by role. A subject that fails is unknown, and the others are still judged."""

    def subjects(hardware: Hardware) -> Subjects:
        return {
            name: partial(each.read, host, options.get(name) or {}, hardware, deep) for name, each in SUBJECTS.items()
        }

    return _survey(host, options, subjects)


def survey_with(host: Host, options: Mapping[str, Any], more: Callable[[Hardware], list[Finding]]) -> Assessment:
    """For the node's own check: only the subjects that have options, and `more` of the same hardware."""

    def subjects(hardware: Hardware) -> Subjects:
        own = {name: partial(SUBJECTS[name].judge, host, values, hardware) for name, values in options.items()}
        return {**own, "health": lambda: Assessment(more(hardware))}

    return _survey(host, options, subjects)


def _survey(host: Host, options: Mapping[str, Any], subjects_of: Callable[[Hardware], Subjects]) -> Assessment:
    changing = tuple(name for name, subject in SUBJECTS.items() if subject.changes)
    try:
        hardware = read_hardware(host, gpudirect_settings(options.get("gpudirect") or {}).pairs)
    except MissingGpuError as error:
        return _without_a_gpu(host, error, changing)
    except RailwrightError as error:
        return _unknown("hardware", error, changing)
    subjects: Subjects = {"node": lambda: Assessment(facts={"node": _facts(host, hardware)}), **subjects_of(hardware)}
    result = Assessment()
    for subject, assess in subjects.items():
        try:
            result.extend(assess())
        except (RailwrightError, OSError) as error:
            result.extend(_unknown(subject, error, (subject,)))
    if "node" in result.facts:
        result.facts["node"]["gpudirect"] = _has_gpudirect(result.findings)
    if all(finding.check != checks.READABLE.name for finding in result.findings):
        result.findings.append(checks.READABLE("ok", "The node was read completely."))
    return result


def _without_a_gpu(host: Host, error: MissingGpuError, changing: tuple[str, ...]) -> Assessment:
    """Its facts are still given, so that it is compared with its peers."""
    fix = "Look for a GPU that has fallen off the bus: `lspci -d 10de:`, and Xid 79 in dmesg. Or correct the variable."
    findings = [
        gpudirect_checks.AFFINITY("fault", "A GPU is missing.", actual=str(error), fix=fix, blocks=changing),
        checks.READABLE("unknown", "ACS, GPUDirect and NCCL are not judged while a GPU is missing.", fix=fix),
    ]
    return Assessment(findings, facts={"node": {**_facts(host, read_hardware(host)), "gpudirect": False}})


def _has_gpudirect(findings: Sequence[Finding]) -> Optional[bool]:
    """Whether the hardware and the drivers offer it now. A fact, since a waiver can turn the findings into advice."""
    needed = {acs_checks.EFFECTIVE.name, gpudirect_checks.PEER_MEMORY.name}
    deciding = {*needed, acs_checks.IOMMU_GROUP.name, gpudirect_checks.AFFINITY.name}
    statuses = {finding.status for finding in findings if finding.check in deciding}
    if statuses & {"drift", "fault"}:
        return False
    passed = {finding.check for finding in findings if finding.status == "ok"}
    return True if needed <= passed and "unknown" not in statuses else None


def _unknown(subject: str, error: Exception, blocks: tuple[str, ...]) -> Assessment:
    return Assessment([checks.READABLE("unknown", str(error), subject=subject, blocks=blocks)])


def _facts(host: Host, hardware: Hardware) -> dict[str, Any]:
    return {
        "platform": hardware.platform,
        "virtual": "guest" if hardware.guest else "passthrough" if hardware.passthrough else None,
        "gpus": len(hardware.tree.gpus),
        "rails": [
            {
                "gpu": rail.gpu,
                "device": rail.adapter.name,
                "port": port.number,
                "chip": _chip_name(rail),
                "node_guid": rail.adapter.node_guid,
                "port_guid": port.guid,
                "rate": port.rate,
                "state": port.state,
            }
            for rail in hardware.infiniband_rails
            for port in hardware.ports_of(rail)
            if port.infiniband
        ],
        # What ties the node to the fabric's and the scheduler's view of it.
        "hostname": host.identity()["hostname"],
        "port_guids": [port.guid for adapter in hardware.adapters for port in adapter.ports if port.infiniband],
        "ipoib_up": is_ipoib_up(host),
        "sharp_plugin": find_sharp_plugin(host),
    }


def _chip_name(rail: Rail) -> Optional[str]:
    # A virtual function has one device ID for all chips, but its firmware is its card's.
    version = read_version(rail.adapter.firmware)
    chip = BY_DEVICE_ID.get(rail.function.device_id) or (BY_FAMILY.get(version.family) if version else None)
    return chip.name if chip else None

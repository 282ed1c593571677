"""NCCL's topology XML, as NCCL_TOPO_DUMP_FILE writes it or as NCCL_TOPO_FILE takes it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect import checks
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.affinity import no_nic_nearby, unless_shared
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import parse_pairs
from ansible_collections.railwright.fabric.plugins.module_utils.pcie.tree import DISTANCES, NEAR, Distance
from ansible_collections.railwright.fabric.plugins.module_utils.validation.checks import GPUDIRECT
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from railwright.inspection.kind import MEBIBYTE, Kind, Saved, by_mark
from railwright.inspection.node.checks import WHOLE

_MARK = re.compile(r'(?:<\?xml[^>]*>\s*)?(<system) version="\d+"')
_DEEPEST = 16


class _Device(NamedTuple):
    element: ElementTree.Element
    # Its CPU, then each switch above it.
    above: tuple[ElementTree.Element, ...]

    @property
    def name(self) -> str:
        return self.element.get("busid", "")[:40]

    def is_a(self, tag: str, class_code: str) -> bool:
        return self.element.find(tag) is not None or self.element.get("class", "").startswith(class_code)


def _judge(saved: Saved) -> Report:
    system = _parse("\n".join(saved.lines()))
    devices = [device for cpu in system.iterfind("cpu") for device in _below(cpu, (cpu,))]
    gpus = sorted((device for device in devices if device.is_a("gpu", "0x03")), key=lambda gpu: gpu.name)
    nics = [device for device in devices if device.is_a("nic", "0x02")]
    if len(gpus) * len(nics) > 100_000:
        raise InputError("It lists more GPUs and NICs than a node has. Give one node's file.")
    declared, by_gpu, pairs, rails = parse_pairs(saved.role("gpudirect")), [], [], []
    for index, gpu in enumerate(gpus):
        distances = [_distance(gpu, nic) for nic in nics]
        nearest = min(distances, key=DISTANCES.index, default=None)
        # A Grace CPU joins its GPUs and NICs itself.
        is_near = nearest in NEAR or (nearest == "PHB" and gpu.above[0].get("arch") == "arm64")
        own = [nic for nic, distance in zip(nics, distances, strict=True) if is_near and distance == nearest]
        pairs += [{"gpu": gpu.name, "nic": nic.name, "distance": nearest} for nic in own]
        rails += [nic for nic in own if nic not in rails]
        by_gpu.append([] if own else [no_nic_nearby(gpu.name, nearest, bool({str(index), gpu.name} & set(declared)))])
    if gpus and nics:
        described = checks.AFFINITY("ok", "Each GPU in the file has a NIC nearby. Only the node shows if that is true.")
        findings = unless_shared(by_gpu) or [described]
    else:
        message = "The file lists no GPU or no NIC. NCCL adds those that it finds, so dump what it then uses."
        findings = [WHOLE("unknown", message, fix="Run a job with NCCL_TOPO_DUMP_FILE=topology.xml.")]
    findings += [*_narrow_links(gpus, "GPU"), *_narrow_links(rails, "NIC"), *_without_gpudirect(gpus, rails or nics)]
    return Report(kind="nccl-topology", facts={"gpus": len(gpus), "pairs": pairs}, findings=findings)


def _parse(text: str) -> ElementTree.Element:
    """Only the system element is parsed, so no entity can be declared."""
    start, end = text.find("<system"), text.find("</system>")
    if not 0 <= start < end:
        raise InputError("It has no whole <system> element. Save all of NCCL's topology file.")
    try:
        return ElementTree.fromstring(f"{text[start:end]}</system>")
    except ElementTree.ParseError as error:
        raise InputError(f"The XML is damaged: {error}. Save NCCL's topology file again.") from None


def _below(parent: ElementTree.Element, above: tuple[ElementTree.Element, ...]) -> Iterator[_Device]:
    if len(above) > _DEEPEST:
        raise InputError(f"Its PCI devices nest over {_DEEPEST} deep. Save NCCL's topology file again.")
    for element in parent.iterfind("pci"):
        yield _Device(element, above)
        yield from _below(element, (*above, element))


def _distance(gpu: _Device, nic: _Device) -> Distance:
    shared = sum(one is other for one, other in zip(gpu.above, nic.above, strict=False))
    if shared < 2:
        return "PHB" if shared else "SYS"
    return "PIX" if gpu.above == nic.above else "PXB"


def _narrow_links(devices: list[_Device], kind: str) -> Iterator[Finding]:
    """The file does not say what a link could be, so each is held to the widest of the same model."""
    models: dict[str | None, dict[str, int]] = {}
    for device in devices:
        if re.fullmatch(r"[1-9][0-9]?", width := device.element.get("link_width", "")):
            models.setdefault(device.element.get("device"), {})[device.name] = int(width)
    message = f"The PCIe link of a {kind} is narrower than those of its like."
    for widths in models.values():
        widest = max(widths.values())
        for name, lanes in widths.items():
            if lanes < widest:
                yield checks.PCIE_LINK("fault", message, subject=name, expected=f"x{widest}", actual=f"x{lanes}")


def _without_gpudirect(gpus: list[_Device], nics: list[_Device]) -> Iterator[Finding]:
    fix = "Load nvidia_peermem, or use the open NVIDIA driver with DMA-BUF."
    for kind, devices, path in (("GPU", gpus, "gpu"), ("NIC", nics, "nic/net")):
        for device in devices:
            if {element.get("gdr") for element in device.element.iterfind(path)} == {"0"}:
                message = f"NCCL found that a {kind} cannot use GPUDirect RDMA."
                yield GPUDIRECT("fault", message, subject=device.name, fix=fix)


KINDS = (Kind("nccl-topology", "NCCL's topology XML", by_mark(_MARK), _judge, 8 * MEBIBYTE, _MARK),)

"""Saved views of a node's PCIe tree: lspci, nvidia-smi's matrix, and ACS on a kernel command line."""

from __future__ import annotations

import re

from ansible_collections.railwright.fabric.plugins.module_utils.acs import checks as acs
from ansible_collections.railwright.fabric.plugins.module_utils.acs.command_line import read_patterns
from ansible_collections.railwright.fabric.plugins.module_utils.acs.registers import (
    UNMANAGED_FIX,
    judge_registers,
    read_bridges,
)
from ansible_collections.railwright.fabric.plugins.module_utils.acs.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding, apply_command
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect import checks as gpudirect
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.affinity import no_nic_nearby, unless_shared
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.assess import judge_tree
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import parse_pairs
from ansible_collections.railwright.fabric.plugins.module_utils.node.hardware import Hardware
from ansible_collections.railwright.fabric.plugins.module_utils.pcie.tree import DISTANCES, NEAR
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from railwright.inspection.kind import Kind, Saved
from railwright.inspection.node.checks import WHOLE
from railwright.inspection.node.endings import broken_line
from railwright.inspection.node.lspci import HEADING, SavedTree
from railwright.inspection.reading import squeezed

_MATRIX_HEADER = re.compile(r"\s*(GPU0)(?!\d).*CPU Affinity")
# These also split a line whose tabs were deleted.
_COLUMN = re.compile(r"\S+?(?=\s|$|GPU\d|NIC\d|mlx\d)")
_CELL = re.compile(r"\s*(PIX|PXB|PHB|NODE|SYS|SOC|C2C|NV\d\d?|X)")
# Not its speed, which an idle GPU lowers.
_NARROW = re.compile(r"LnkSta:.{0,60}Width x\d+ \(downgraded\)")
_LSPCI_MARK = re.compile(r"(?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7] [A-Z0-9][^:]{1,80}: |ACSCtl:")
_ACS_CONTROL = re.compile(r"ACSCtl:\s*SrcValid[+-]")


def _recognise_lspci(lines: list[str]) -> int:
    return 2 if any(HEADING.fullmatch(line) or _ACS_CONTROL.search(line) for line in squeezed(lines[:50])) else 0


def _judge_acs_lines(saved: Saved) -> list[Finding]:
    """For a listing that was filtered, as by `grep ACSCtl`."""
    lines = [line for line in saved.lines() if _ACS_CONTROL.search(line)]
    redirecting = sum("ReqRedir+" in line or "CmpltRedir+" in line for line in lines)
    message = (
        f"{redirecting} of {len(lines)} ACSCtl lines redirect peer-to-peer traffic. "
        f"The whole listing is needed to tell whether {'they are' if redirecting else 'these are all the bridges'} "
        "on a GPU's path."
    )
    fix = "Give it unfiltered: sudo lspci -vvv | railwright inspect"
    return [acs.EFFECTIVE("unknown", message, fix=fix)] if lines else []


def _judge_lspci(saved: Saved) -> Report:
    settings, declared = parse_settings(saved.role("acs")), parse_pairs(saved.role("gpudirect"))
    if not any(map(HEADING.fullmatch, squeezed(saved.lines()))) and (findings := _judge_acs_lines(saved)):
        return Report(kind="lspci", facts={"gpus": 0, "pairs": []}, findings=findings)
    tree = SavedTree(saved.lines())
    report = Report(kind="lspci", facts={"gpus": len(tree.gpus), "pairs": []})
    if not tree.gpus:
        report.findings.append(WHOLE("unknown", "The file shows no NVIDIA GPU, so there is no path to judge."))
        report.findings += _judge_acs_lines(saved)
        return report
    if not tree.shows_buses() or not (tree.guest or any(map(tree.above, tree.gpus))):
        message = "The file does not show which bridge each device is under."
        report.findings.append(WHOLE("unknown", message, fix="Save the output of `sudo lspci -vvv`, unfiltered."))
        report.findings += _judge_acs_lines(saved)
        return report

    hardware = Hardware(tree, declared=declared, guest=tree.guest)
    reading = read_bridges(hardware, settings)
    if gap := tree.gap() or broken_line(saved):
        report.findings.append(WHOLE("unknown", f"The file seems to be cut off or filtered: {gap}."))
    report.findings += judge_tree(hardware) + reading.findings
    if reading.bridges is not None:
        report.findings += judge_registers(reading.bridges, None if settings.managed else UNMANAGED_FIX)
    report.facts |= {
        "platform": hardware.platform,
        "pairs": [
            {"gpu": pair.gpu.address, "nic": pair.nic.address, "distance": pair.distance} for pair in hardware.pairs
        ],
        "bridges": [
            {
                "bridge": bridge.device.address,
                "pattern": str(bridge.pattern),
                "control": f"{bridge.register.control:#04x}",
            }
            for bridge in reading.bridges or ()
        ],
    }
    return report


def _recognise_matrix(lines: list[str]) -> int:
    return 2 if any(map(_MATRIX_HEADER.match, lines[:50])) else 0


def _judge_matrix(saved: Saved) -> Report:
    lines = list(saved.lines())
    header = next((line for line in lines if _MATRIX_HEADER.match(line)), None)
    if header is None:
        raise InputError("It has no matrix. Save the output of `nvidia-smi topo -m`.")
    columns = _COLUMN.findall(header.partition("CPU Affinity")[0])
    rows = dict(filter(None, (_matrix_row(line.strip(), columns) for line in lines if line != header)))
    names = {found[1]: found[2] for line in lines if (found := re.match(r"\s*(NIC[0-9]+):\s*(\S+)", line))}
    declared = parse_pairs(saved.role("gpudirect"))
    by_gpu, pairs = [], []
    for gpu in (column for column in columns if column.startswith("GPU")):
        cells = dict(zip(columns, rows.get(gpu, []), strict=False))
        nics = {names.get(nic, nic): cell for nic, cell in cells.items() if not nic.startswith("GPU")}
        nearest = next((distance for distance in DISTANCES if distance in nics.values()), None)
        pairs += [
            {"gpu": gpu, "nic": nic, "distance": cell} for nic, cell in nics.items() if cell == nearest and cell in NEAR
        ]
        is_far = len(cells) == len(columns) and nearest not in NEAR
        by_gpu.append([no_nic_nearby(gpu, nearest, gpu.removeprefix("GPU") in declared)] if is_far else [])
    findings = unless_shared(by_gpu)
    unnamed = [column for column in columns if column.startswith("NIC") and column not in names]
    if unnamed or any(len(rows.get(column, [])) < len(columns) for column in columns):
        findings.append(WHOLE("unknown", "The matrix, or the legend that names its NICs, is cut off."))
    findings = findings or [gpudirect.AFFINITY("ok", "Each GPU in the matrix has a NIC nearby.")]
    return Report(kind="nvidia-smi-topo", facts={"pairs": pairs}, findings=findings)


def _matrix_row(line: str, columns: list[str]) -> tuple[str, list[str]] | None:
    name = max((column for column in columns if line.startswith(column)), key=len, default="")
    cells, at = list[str](), len(name)
    while name and len(cells) < len(columns) and (cell := _CELL.match(line, at)):
        cells.append(cell[1])
        at = cell.end()
    return (name, cells) if cells else None


def _recognise_command_line(lines: list[str]) -> int:
    return 1 if any("pci=config_acs=" in line for line in lines[:200]) else 0


def _judge_command_line(saved: Saved) -> Report:
    lines = [line for line in saved.lines() if "config_acs=" in line and not line.lstrip().startswith("#")]
    patterns = read_patterns("\n".join(lines))
    if not patterns:
        raise InputError("It sets no pci=config_acs. Give a GRUB file that does, or a copy of /proc/cmdline.")
    findings = _command_line_faults(lines[-1], patterns)
    well_formed = acs.BOOT(
        "ok", f"The {len(patterns)} patterns are well formed. Only the node shows if they are right."
    )
    return Report(kind="acs-cmdline", facts={"patterns": patterns}, findings=findings or [well_formed])


def _command_line_faults(line: str, patterns: dict[str, str]) -> list[Finding]:
    fix = f"Set acs_policy to auto and acs_persistence to kernel, and let a rollout write it: {apply_command('acs')}"
    findings = [
        acs.BOOT("fault", "The kernel cannot parse this entry, and stops at it.", subject=device or bits, fix=fix)
        for device, bits in patterns.items()
        if not re.fullmatch(r"[01x]{7}@(pci:[0-9a-f:]+|[0-9a-f:]+\.[0-7](/[0-9a-f]+\.[0-7])*)", f"{bits}@{device}")
    ]
    if "GRUB_CMDLINE" in line:
        if line.count('"') % 2:
            findings.append(acs.BOOT("fault", "A quote is not closed, as in a file that is cut off.", fix=fix))
        elif len(patterns) > 1 and not re.search(
            r"""["'](pci=config_acs=\S*["'].*["'])|config_acs=\\?["']|\\;""", line
        ):
            findings.append(acs.BOOT("fault", "GRUB ends the command line at the first bare semicolon.", fix=fix))
    return findings


KINDS = (
    Kind(
        "lspci",
        "The output of sudo lspci -vvv on a GPU node",
        _recognise_lspci,
        _judge_lspci,
        mark=_LSPCI_MARK,
        scrap=_NARROW,
    ),
    Kind("nvidia-smi-topo", "The output of nvidia-smi topo -m", _recognise_matrix, _judge_matrix, mark=_MATRIX_HEADER),
    Kind(
        "acs-cmdline",
        "A GRUB file or /proc/cmdline with pci=config_acs",
        _recognise_command_line,
        _judge_command_line,
        mark=re.compile(r"(?!#).*pci=config_acs="),
    ),
)

"""An adapter's firmware settings, as mlxconfig prints them."""

from __future__ import annotations

import re

from ansible_collections.railwright.fabric.plugins.module_utils.causes.ibdiagnet import IBDIAGNET
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from railwright.inspection.kind import MEBIBYTE, Kind, Saved
from railwright.inspection.node.checks import NEXT_BOOT, WHOLE
from railwright.inspection.node.endings import broken_line
from railwright.inspection.reading import squeezed

_SETTING = re.compile(r"(?:\* ?|RO )*([A-Z][A-Z0-9_]+(?:\[[0-9.]+\])?) (\S+)(?: (\S+) (\S+))?")
# The start of a device's heading, or of a setting's row.
_BEGUN = re.compile(r"Device[ :]|Configurations:|(?:\* ?|RO )*[A-Z][A-Z0-9]*_")
_MARK = re.compile(r"Configurations:.*Next Boot")


def _recognise(lines: list[str]) -> int:
    return 2 if any(line.startswith("Configurations:") and "Next Boot" in line for line in squeezed(lines[:50])) else 0


def _judge(saved: Saved) -> Report:
    lines = list(squeezed(saved.lines()))
    device, findings, rows = "device", [], []
    for line in lines:
        if line.startswith("Device: "):
            device = line.split()[1]
        elif found := _SETTING.fullmatch(line):
            rows.append({"device": device, "name": found[1], "current": found[3], "next_boot": found[4] or found[2]})
            if found[3] != found[4]:
                message = f"{found[1]} changes at the next reset."
                findings.append(NEXT_BOOT("fault", message, subject=device, configured=found[4], actual=found[3]))
    if not rows:
        raise InputError("It shows no setting. Save the output of `mlxconfig -d DEVICE -e query`.")
    if not all(row["current"] for row in rows):
        message = "Without -e, mlxconfig shows what the next boot will use, and not what runs."
        findings.append(NEXT_BOOT("unknown", message, fix="Save the output of `mlxconfig -d DEVICE -e query`."))
    if gap := _gap(lines) or broken_line(saved):
        findings.append(WHOLE("unknown", f"The output is incomplete: {gap}."))
    findings = findings or [NEXT_BOOT("ok", f"None of the {len(rows)} settings shown waits for a reset.")]
    return Report(kind="mlxconfig", facts={"settings": rows}, findings=findings)


def _gap(lines: list[str]) -> str | None:
    if any(line.startswith("-E- ") for line in lines):
        return "a query failed"
    last = next(filter(_BEGUN.match, reversed(lines)), None)
    return "it is cut off in the middle of a setting" if last and not _SETTING.fullmatch(last) else None


# It begins its errors as ibdiagnet does.
KINDS = (
    Kind("mlxconfig", "The output of mlxconfig -e query", _recognise, _judge, 8 * MEBIBYTE, _MARK, reads=(IBDIAGNET,)),
)

"""Versions from the output of flint, mlxfwmanager, mlxup and vendstat."""

from __future__ import annotations

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.chips import BY_DEVICE_ID
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.flint import parse_flint
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.hca import Hca
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.versions import read_version
from railwright.inspection.reading import squeezed

# Of flint and of vendstat: the first line, the last that every release prints, and its value when whole.
# A PSID that is cut would match no pin. At the very end of a file it needs the usual 13 characters.
_QUERIES = (
    ("Image type:", "PSID:", r"(?:\S{13}|.*\n|N/A)"),
    ("hw_dev_rev:", "sw_version:", r"[0-9]+\.[0-9]+\.[0-9]{2}"),
)
_TOOLS = ("<Devices", "^Device #[0-9]+:", "^hw_dev_id:", "^Image type:")
# vendstat reads the whole version only of the chips on its own list, which lacks these.
_MISREAD_BY_VENDSTAT = (
    *("quantum2", "quantum3", "bluefield2", "bluefield3"),
    *("connectx6dx", "connectx6lx", "connectx7", "connectx8"),
)


def read_versions(lines: Sequence[str]) -> list[Hca]:
    """A device whose running version the file does not prove has none. Switch chips are among them."""
    text = "\n".join(squeezed(lines))
    if "<Devices" in text:
        return [device for rest in text.split("<Devices")[1:] for device in _from_xml(f"<Devices{rest}")]
    if re.search(r"^Device #[0-9]+:", text, re.MULTILINE):
        blocks = re.split(r"^Device #[0-9]+:", text, flags=re.MULTILINE)[1:]
        return [_from_manager(number, block) for number, block in enumerate(blocks, start=1)]
    if _field(text, "hw_dev_id:"):
        read, blocks = _from_vendstat, _blocks(text, "hw_dev_rev:", "hw_dev_id:")
    else:
        read, blocks = _from_flint, _blocks(text, "Image type:", "FW Version:")
    return [read(f"device {number}", block) for number, block in enumerate(blocks, start=1)]


def query_gap(lines: Sequence[str]) -> str | None:
    """What shows that the output of flint or vendstat is not whole, although it may give a version."""
    text = "\n".join(squeezed(lines)).strip()
    if re.search(r"^(?:-E- |vendstat: )", text, re.MULTILINE):
        return "a query failed"
    if sum(bool(re.search(start, text, re.MULTILINE)) for start in _TOOLS) > 1:
        return "it mixes several tools' output, and only one tool's was read"
    for first, last, whole in _QUERIES:
        if not all(re.search(rf"^{last} ?{whole}", block, re.MULTILINE) for block in _blocks(text, first)):
            return f"a query stops before the end of its line `{last}`"
    return None


def _blocks(text: str, first: str, essential: str | None = None) -> list[str]:
    """One for each device: from its first line, or where that was filtered out, from its essential one."""
    head, *blocks = re.split(rf"^(?={first})", text, flags=re.MULTILINE)
    return (_blocks(head, essential) if essential else []) + blocks


def _field(text: str, label: str) -> str | None:
    found = re.search(rf"^{re.escape(label)} ?(\S+)", text, re.MULTILINE)
    return found[1] if found else None


def _from_flint(name: str, block: str) -> Hca:
    image = parse_flint(block.split("\n"))
    # The running version would be on the very next line, so that line must be there to be something else.
    if image is None or not re.search(r"^FW Version:.*\n+.*:", block, re.MULTILINE):
        return Hca(name, None)
    return Hca(name, image.running, image.psid, image.flashed)


def _from_manager(number: int, block: str) -> Hca:
    """Its "Up to date" compares the flash with an image file, and says nothing of what runs."""
    row = re.search(r"^FW ([0-9.]+)", block, re.MULTILINE)
    flashed = read_version(row[1]) if row else None
    running = _field(block, "FW (Running)")
    proven = read_version(running) if running else flashed if _field(block, "Status:") else None
    return Hca(_field(block, "PCI Device Name:") or f"device {number}", proven, _field(block, "PSID:"), flashed)


def _from_xml(text: str) -> list[Hca]:
    # Parsing starts at the root element, so no entity can have been declared.
    try:
        root = ElementTree.fromstring(text.partition("</Devices>")[0] + "</Devices>" * ("</Devices>" in text))
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"Its XML is cut off or damaged ({error}). Save it again.") from None
    devices = []
    for number, device in enumerate(root.findall("Device"), start=1):
        rows = {row.tag: row.get("current") for row in device.findall("Versions/*")}
        running, flashed = read_version(rows.get("FW_Running", rows.get("FW"))), read_version(rows.get("FW"))
        devices.append(Hca(device.get("pciName") or f"device {number}", running, device.get("psid"), flashed))
    return devices


def _from_vendstat(name: str, block: str) -> Hca:
    """For the newer chips vendstat prints three 8-bit fields, which are not the version."""
    device_id = re.fullmatch(r"0x[0-9a-fA-F]{1,8}", _field(block, "hw_dev_id:") or "")
    chip = BY_DEVICE_ID.get(int(device_id[0], 16)) if device_id else None
    version = read_version(_field(block, "fw_version:"))
    misread = chip and chip.name in _MISREAD_BY_VENDSTAT
    psid = _field(block, "fw_psid:")
    return Hca(name, None if misread or psid is None else version, (psid or "").strip("'") or None)

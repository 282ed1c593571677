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


def read_versions(lines: Sequence[str]) -> list[Hca]:
    """A device whose running version the file does not prove has none. Switch chips are among them."""
    text = "\n".join(" ".join(line.split()) for line in lines)
    if "<Devices" in text:
        return _from_xml(text[text.index("<Devices") :])
    if re.search(r"^Device #[0-9]+:", text, re.MULTILINE):
        blocks = re.split(r"^Device #[0-9]+:", text, flags=re.MULTILINE)[1:]
        return [_from_manager(number, block) for number, block in enumerate(blocks, start=1)]
    if _field(text, "hw_dev_id:"):
        return [_from_vendstat(text)]
    blocks = [block for block in re.split(r"^Image type:", text, flags=re.MULTILINE) if "FW Version" in block]
    return [_from_flint(f"device {number}", block) for number, block in enumerate(blocks, start=1)]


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


def _from_vendstat(text: str) -> Hca:
    """For the newer chips vendstat prints three 8-bit fields, which are not the version."""
    device_id = re.fullmatch(r"0x[0-9a-fA-F]{1,8}", _field(text, "hw_dev_id:") or "")
    chip = BY_DEVICE_ID.get(int(device_id[0], 16)) if device_id else None
    version = read_version(_field(text, "fw_version:"))
    misread = chip and chip.name in ("quantum2", "quantum3", "connectx7", "connectx8", "bluefield3")
    psid = _field(text, "fw_psid:")
    return Hca("device 1", None if misread or psid is None else version, (psid or "").strip("'") or None)

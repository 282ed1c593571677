"""What MLNX-OS and NVOS print about their versions, from a live session or a saved one."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ...module_utils.firmware.switches.readings import ChipFirmware, reported

_ASIC_HEADER = re.compile(r"Module\s+Device\s+Version")
# Whatever a board gives for its version. With > or # it is the prompt of a switch that is named like a board.
_ASIC_ROW = re.compile(r"(?!.*[>#])(?P<module>MGMT[0-9]?|[A-Z][0-9]{1,3})(?:\s+\S+)?(?:\s+(?P<version>\S.*))?")
_NVOS_ROW = re.compile(r"actual-firmware(?:\s+(?P<version>\S+).*)?")
# As text, or as in the JSON interface.
_PRODUCT = re.compile(r'Product (?P<field>name|release)"?:\s*"?(?P<value>[\w.-]{1,40})')
_PROMPT = re.compile(r"(?P<mlnx>[\w.-]{1,63}) \[[^]]{1,80}\] (?:\([^)]{1,80}\) )?[>#]|\w{1,32}@(?P<nvos>[\w.-]{1,63}):")
_FILLER = re.compile(r"[-=\s]*|lines [0-9]+-[0-9]+.*")


@dataclass
class Transcript:
    readings: list[ChipFirmware] = field(default_factory=list)
    # The operating system's "name" and "release".
    product: dict[str, str] = field(default_factory=dict)


def parse_transcript(lines: Iterable[str], switch: str | None = None) -> Transcript:
    """Without `switch`, each reading is named by the last prompt before it."""
    transcript, prompted, in_table = Transcript(), None, False
    for line in (line.strip() for line in lines):
        transcript.product.update({found["field"]: found["value"] for found in _PRODUCT.finditer(line)})
        if prompt := _PROMPT.match(line):
            prompted = prompt["mlnx"] or prompt["nvos"]
        if row := (in_table and _ASIC_ROW.fullmatch(line)) or _NVOS_ROW.fullmatch(line):
            transcript.readings.append(
                _reading(switch or prompted, row.groupdict().get("module", "ASIC"), row["version"])
            )
        elif not _FILLER.fullmatch(line):
            in_table = bool(_ASIC_HEADER.fullmatch(line))
    return transcript


def _reading(switch: str | None, module: str, version: str | None) -> ChipFirmware:
    # Switches print the last number with four digits, so a shorter one has been cut off.
    return reported(switch, module, version if re.search(r"\.[0-9]{4}$", version or "") else None)


def is_transcript_line(line: str) -> bool:
    line = line.strip()
    product = _PRODUCT.search(line)
    return bool(
        _ASIC_HEADER.fullmatch(line)
        or _NVOS_ROW.fullmatch(line)
        or (product and product["value"] in ("MLNX-OS", "Onyx"))
    )

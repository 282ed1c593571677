"""The parts of a device's config space and VPD that Railwright reads."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Optional

from ..core.errors import HostError
from .tree import AcsRegister

ACS = 0x000D
ATS = 0x000F
ACS_CONTROL = 6

# From an offset and a length to the bytes, or to fewer where the space ends. Hardware is read word by word, so
# only what is needed is asked for.
Reader = Callable[[int, int], bytes]


def find_capability(read: Reader, wanted: int) -> Optional[int]:
    """The offset of an extended capability, or None for a device without it."""
    if read(0, 2) == b"\xff\xff":
        raise HostError("it does not answer, as when a device has fallen off the bus")
    if len(read(0xFC, 4)) < 4:
        raise HostError("only root can read all of its config space")
    offset, seen = 0x100, set()
    while offset >= 0x100 and offset not in seen:
        seen.add(offset)
        header = read(offset, 4)
        if len(header) < 4:
            if _is_express(read):
                raise HostError("its extended config space is not accessible")
            return None
        (word,) = struct.unpack("<I", header)
        if word & 0xFFFF == wanted:
            return offset
        offset = word >> 20 & 0xFFC
    return None


def read_acs(read: Reader) -> Optional[AcsRegister]:
    offset = find_capability(read, ACS)
    if offset is None:
        return None
    words = read(offset + 4, 4)
    if len(words) < 4:
        raise HostError("its ACS register is cut off")
    return AcsRegister(*struct.unpack("<HH", words))


def _is_express(read: Reader) -> bool:
    offset = read(0x34, 1)[0]
    for _ in range(48):  # No more fit, so a longer chain is a loop.
        entry = read(offset & 0xFC, 2)
        if offset < 0x40 or len(entry) < 2:
            break
        if entry[0] == 0x10:
            return True
        offset = entry[1]
    return False


def vpd_keyword(vpd: bytes, keyword: bytes) -> Optional[str]:
    """A value from the read-only section of Vital Product Data."""
    position = 0
    while position + 3 <= len(vpd) and vpd[position] & 0x80:
        tag, length = struct.unpack_from("<BH", vpd, position)
        section = vpd[position + 3 : position + 3 + length]
        while tag == 0x90 and len(section) >= 3:
            value, rest = section[3 : 3 + section[2]], section[3 + section[2] :]
            if section[:2] == keyword:
                return value.decode("ascii", "replace").strip("\0 ") or None
            section = rest
        position += 3 + length
    return None

"""ACS settings in the kernel's notation: bit 6 to bit 0, with x for a bit that is left alone."""

from __future__ import annotations

import re
from dataclasses import dataclass

BIT_NAMES = ("SrcValid", "TransBlk", "ReqRedir", "CmpltRedir", "UpstreamFwd", "EgressCtrl", "DirectTrans")


@dataclass(frozen=True)
class Pattern:
    value: int
    mask: int

    def __str__(self) -> str:
        return "".join(str(self.value >> bit & 1) if self.mask >> bit & 1 else "x" for bit in reversed(range(7)))

    def within(self, capability: int) -> Pattern:
        """Without the bits that a port does not implement."""
        return Pattern(self.value & capability, self.mask & capability)

    def applied_to(self, control: int) -> int:
        return control & ~self.mask | self.value


def pattern(written: object) -> Pattern:
    if not isinstance(written, str) or not re.fullmatch(r"[01xX]{7}", written):
        raise ValueError(f"{written!r} is not a pattern. Write seven of 0, 1 and x in quotes, as in 'xx000x0'.")
    bits = written.lower()
    return Pattern(int(bits.replace("x", "0"), 2), int(bits.replace("0", "1").replace("x", "0"), 2))


def bit_names(bits: int) -> str:
    return ", ".join(name for bit, name in enumerate(BIT_NAMES) if bits >> bit & 1)


DIRECT = pattern("xx000x0")
# What the kernel sets by itself when an IOMMU is on.
ISOLATED = pattern("xx111x1")
# Isolated, but lets through what a NIC has already had translated with ATS.
TRANSLATED = pattern("1x111x1")
DATA_DIRECT_ROOT = pattern("xx111x0")
DATA_DIRECT_DMA = pattern("xx110x1")
NO_COMPLETION_REDIRECT = pattern("xx101x1")

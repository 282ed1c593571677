"""What SHARP needs of a compute node."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Optional

from ..core.findings import Finding
from ..firmware.chips import Chip
from . import checks


def judge_node(
    ipoib_up: bool, chips: Iterable[Optional[Chip]], streaming: bool, outside: Sequence[str] = ()
) -> list[Finding]:
    """`outside` names its rails that are no full members of SHARP's partition."""
    message, fix = (
        "A rail is not a full member of the partition that SHARP uses.",
        "Add its port GUID to that partition.",
    )
    findings = [checks.NODE("fault", message, subject=device, fix=fix) for device in outside]
    if not ipoib_up:
        message = "No IPoIB interface is up, and jobs reach sharp_am through one."
        findings.append(checks.NODE("fault", message, subject="IPoIB", fix="Bring up an IPoIB interface, such as ib0."))
    for title in sorted({chip.title for chip in chips if chip and streaming and not chip.streaming}):
        fix = "Use ConnectX-6 or later, or set sharp_streaming to false."
        findings.append(checks.NODE("fault", f"{title} cannot take part in streaming aggregation.", fix=fix))
    return findings or [checks.NODE("ok", "The node can use SHARP.")]

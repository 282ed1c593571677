"""Judges SHARP's settings, whether they come from a host, a saved file or UFM."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Optional

from ..core.findings import Finding
from ..opensm import conf
from ..opensm.engines import AUTO_ENGINE, SHARP_ENGINE_NAMES, first_engine, why_no_sharp
from ..opensm.keys import spelt
from ..opensm.partitions import FULL_MEMBER
from ..opensm.plan import differences
from . import checks
from .settings import Settings

BLOCKS = ("sharp",)
# Values of sharp_enabled in opensm.conf.
ON, OFF = "2", "1"
PKEY = "ib_qpc_pkey"


def judge_routing_for_sharp(declared: Optional[bool], keys: Mapping[str, str], ran: Optional[str]) -> list[Finding]:
    """`keys` are OpenSM's, and `ran` is the engine that routed the fabric, where that is known."""
    written = keys.get("sharp_enabled")
    if declared is None and conf.same_value(written, OFF):
        return [checks.PREREQUISITE("advice", "sharp_enabled 1 disables SHARP.", fix="Set it to 2 to enable SHARP.")]
    if not (conf.same_value(written, ON) if declared is None else declared):
        return []
    engine = ran or first_engine(keys)
    fix = f"Set opensm_routing_algorithm to {SHARP_ENGINE_NAMES}."
    if engine == AUTO_ENGINE:
        message = "OpenSM chooses the engine itself, so only the master's log shows whether SHARP can run over it."
        return [checks.PREREQUISITE("advice", message, subject="engine", fix=fix)]
    reason = why_no_sharp(engine, keys)
    blocks = BLOCKS if declared else ()
    return [checks.PREREQUISITE("fault", reason, subject="engine", fix=fix, blocks=blocks)] if reason else []


def declared_keys(settings: Settings, defaults: Mapping[str, str]) -> dict[str, Optional[str]]:
    """What sharp_am.cfg should say. Disabling SHARP removes the declared keys, and unmanaged changes nothing."""
    keys = {key: spelt(key, value, defaults.get(key, "").upper()) for key, value in settings.options.items()}
    if settings.pkey is not None:
        keys[PKEY] = f"0x{settings.pkey | FULL_MEMBER:04x}"
    return keys if settings.enabled else {} if settings.enabled is None else dict.fromkeys(keys)


def judge_config(settings: Settings, name: str, now: str, wanted: str) -> list[Finding]:
    """Compares the text of sharp_am.cfg now with the text that the role would write."""
    findings = [
        checks.CONFIG(
            "drift",
            "sharp_am.cfg does not match the inventory.",
            subject=difference.name,
            expected=difference.shown[1],
            configured=difference.shown[0],
        )
        for difference in differences(conf.parse(now), conf.parse(wanted))
    ]
    if not findings and settings.enabled is not None:
        findings.append(checks.CONFIG("ok", f"{name} matches the inventory."))
    pkey = conf.number(conf.parse(wanted).get(PKEY))
    if pkey and not pkey & FULL_MEMBER and settings.enabled is not False:
        message = f"{PKEY} lacks the membership bit, 0x8000, which SHARP needs."
        fix, expected = f"Set sharp_pkey: 0x{pkey:04x}, which adds the bit.", f"0x{pkey | FULL_MEMBER:04x}"
        findings.append(checks.CONFIG("fault", message, subject=PKEY, expected=expected, fix=fix))
    return findings

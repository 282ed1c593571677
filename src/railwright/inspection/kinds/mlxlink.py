"""The output of mlxlink or mstlink for one port, with or without its counters (-c) and its module (-m)."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding, Status
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.topology.checks import LINK_RATE, PORT_ERRORS
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import LANE_GBPS
from ansible_collections.railwright.fabric.plugins.module_utils.topology.settings import (
    parse_settings as topology_settings,
)
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from railwright.inspection.fabric.checks import LINK_STATE, MODULE
from railwright.inspection.fabric.counters import Place, judge_port
from railwright.inspection.fabric.rates import LAST_RESORT, is_last_resort
from railwright.inspection.kind import MEBIBYTE, Kind, Saved, by_mark
from railwright.inspection.node.checks import WHOLE
from railwright.inspection.reading import squeezed

_MARK = re.compile(
    r"(Operational Info)\s*$|Troubleshooting Info\s*$|Physical Counters and BER Info"
    r"|(?:Status Opcode|Effective Physical BER|Rx Power Current \[dBm\]|Physical state) +:"
)
# The states in mstflint's mlxlink_maps.cpp, but for Active.
_NOT_UP = re.compile(
    r"State +: (?:Disable|Port PLL Down|Polling|Close port|Physical LinkUp|Sleep|Rx disable|(?:Signal|Receiver) detect"
    r"|Sync peer|Negotiation|Training|SubFSM active)"
)
_NUMBER = r"-?\d{1,9}(?:\.\d{1,9})?"
_RANGED = re.compile(rf"({_NUMBER}(?:, ?{_NUMBER})*) \[({_NUMBER})\.\.({_NUMBER})\]")
_COUNT, _ERROR_RATE = re.compile(r"\d{1,20}"), re.compile(r"\d{1,4}(?:\.\d+)?[Ee][-+]?\d{1,3}")
_SPEED_LISTS = ("Enabled Link Speed", "Supported Cable Speed")
_MEASURES = ("Rx Power Current [dBm]", "Tx Power Current [dBm]", "Temperature [C]", "Voltage [mV]", "Bias Current [mA]")
_COUNTERS = {"Link Down Counter": "LinkDownedCounter", "Link Error Recovery Counter": "LinkErrorRecoveryCounter"}
_RATES = ("Symbol BER", "Effective Physical BER", "Raw Physical BER")
# The first is the default of ibdiagnet's BER test. Before correction, a healthy link has far more errors.
_MOST_ERRORS, _MOST_RAW_ERRORS = 1e-12, 1e-5
_NEEDED = ("State", "Speed", "Width", "Status Opcode", "Recommendation")

Fields = dict[str, str]


def _judge(saved: Saved) -> Report:
    fields: Fields = {}
    has_counters = False
    for line in squeezed(saved.lines()):
        name, colon, value = (piece.strip() for piece in line.partition(":"))
        has_counters |= name == "Physical Counters and BER Info"
        if colon and name == "State" and name in fields:
            raise InputError("It has more than one port. Give all of each one's output, and leave out --kind.")
        if colon:
            fields.setdefault(name, value[:300])
    if not fields.keys() & {*_NEEDED, *_RATES, *_MEASURES}:
        raise InputError("It has none of mlxlink's fields. Save the output of `mlxlink -d DEVICE -c -m`.")
    lanes = int(found[1]) if (found := re.fullmatch(r"(\d\d?)x", fields.get("Width", ""))) else None
    counts = {ours: int(fields[name]) for name, ours in _COUNTERS.items() if _COUNT.fullmatch(fields.get(name, ""))}
    findings = [*_judge_state(fields), *_judge_error_rates(fields), *_judge_module(fields, lanes)]
    findings += judge_port(Place(None, "the port"), [counts], topology_settings(saved.role("topology")).errors_per_day)
    if fields.get("State") == "Active":
        findings += _judge_rate(fields, lanes, parse_settings(saved.role("gpudirect")).rate)
    missing = [name for name in _NEEDED if name not in fields]
    if missing := missing + ["its error rates"] * (has_counters and not fields.keys() & _RATES):
        findings.append(WHOLE("unknown", f"The output is incomplete: it lacks {', '.join(missing)}."))
    facts = {name.lower().replace(" ", "_"): fields.get(name) for name in ("State", "Speed", "Width", *_RATES)}
    return Report(kind="mlxlink", facts=facts, findings=findings)


def _judge_state(fields: Fields) -> Iterator[Finding]:
    state, advice = fields.get("State"), fields.get("Recommendation", "").rstrip(".")
    complains = fields.get("Status Opcode", "0") != "0"
    said = f" mlxlink says: {advice}." if complains and advice else ""
    if state not in (None, "Active"):
        yield LINK_STATE("fault", f"The link is not up.{said}", expected="Active", actual=state)
    elif complains:
        actual = f"status opcode {fields['Status Opcode']}"
        yield LINK_STATE("fault", f"The port reports a problem.{said}", actual=actual, fix=PORT_ERRORS.fix)
    elif state:
        yield LINK_STATE("ok", "The link is active.")


def _judge_rate(fields: Fields, lanes: int | None, wanted: int | None) -> Iterator[Finding]:
    speed = fields.get("Speed", "").removeprefix("IB-")
    if speed not in LANE_GBPS or not lanes:
        is_ethernet = re.fullmatch(r"\d+G(?:bE)?", speed) is not None
        message = (
            "The port is Ethernet, so its rate is not judged." if is_ethernet else "The link's rate is not stated."
        )
        yield LINK_RATE("advice" if is_ethernet else "unknown", message, fix="Check the port's rate: ibstat")
        return
    enabled, cable = (set(re.findall(r"\w+", fields.get(name, ""))) for name in _SPEED_LISTS)
    best = max(enabled & cable & LANE_GBPS.keys() | {speed}, key=LANE_GBPS.__getitem__)
    actual = f"{lanes}x{speed}"
    if wanted and lanes * LANE_GBPS[speed] < wanted:
        yield LINK_RATE("fault", "The link runs slow.", expected=f"{wanted} Gb/s", actual=actual)
    elif is_last_resort(lanes, speed):
        yield LINK_RATE("fault", LAST_RESORT, actual=actual)
    elif best != speed or (lanes == 2 and LANE_GBPS[speed] < LANE_GBPS["HDR"]):
        # The far end may well be one generation older.
        is_fault = best == speed or 2 * LANE_GBPS[speed] < LANE_GBPS[best]
        status: Status = "fault" if is_fault and not wanted else "advice"
        message = "The link runs under what this port and its cable allow. Its far end may allow no more."
        yield LINK_RATE(status, message, expected=f"4x{best}", actual=actual)
    elif not (enabled or wanted):
        message = "The output does not show which speeds the port allows."
        yield LINK_RATE("unknown", message, actual=actual, fix="Save all of it, or add -e gpudirect_rate=GBPS.")
    else:
        yield LINK_RATE("ok", "The link runs at the speed that this port and its cable allow.", actual=actual)


def _judge_error_rates(fields: Fields) -> Iterator[Finding]:
    rates = {name: float(fields[name]) for name in _RATES if _ERROR_RATE.fullmatch(fields.get(name, ""))}
    # What is left for programs to see: symbol errors from HDR on, and effective errors before.
    seen = next((name for name in _RATES[:2] if name in rates), None)
    for name in _RATES:
        if name not in rates and fields.get(name, "N/A") not in ("N/A", "0"):
            yield PORT_ERRORS("unknown", "An error rate cannot be read.", subject=name, fix="Save all of the output.")
    for name, rate in rates.items():
        limit = _MOST_RAW_ERRORS if name == _RATES[2] else _MOST_ERRORS
        if rate > limit:
            status: Status = "fault" if name == seen else "advice" if seen else "unknown"
            message = f"The link has too many bit errors{'' if name == seen else ' before they are corrected'}."
            yield PORT_ERRORS(status, message, subject=name, expected=f"at most {limit:g}", actual=fields[name])
        elif name == seen:
            yield PORT_ERRORS("ok", "The link's bit error rate is within its limit.", subject=name)


def _judge_module(fields: Fields, lanes: int | None) -> Iterator[Finding]:
    for name in _MEASURES:
        text = fields.get(name, "")
        found = _RANGED.fullmatch(text)
        if not found and "[" in text and "N/A" not in text:
            yield MODULE("unknown", "A measure cannot be read.", subject=name, fix="Save all of the output.")
        # A copper cable measures nothing, and has no limits.
        if found and (low := float(found[2])) < (high := float(found[3])):
            within = [low <= float(value) <= high for value in found[1].split(",")]
            # A split port leaves some of its module's lanes dark.
            if sum(within) < min(lanes or len(within), len(within)):
                message = "A transceiver measures a value outside its own limits."
                yield MODULE("fault", message, subject=name, expected=f"{low:g} to {high:g}", actual=found[1])


KINDS = (
    Kind("mlxlink", "The output of mlxlink or mstlink", by_mark(_MARK), _judge, 8 * MEBIBYTE, _MARK, scrap=_NOT_UP),
)

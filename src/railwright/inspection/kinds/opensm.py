"""OpenSM's config file and log, and ibdiagnet's summary."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ansible_collections.railwright.fabric.plugins.module_utils.causes.errors import ErrorLog
from ansible_collections.railwright.fabric.plugins.module_utils.causes.judge import judge_errors
from ansible_collections.railwright.fabric.plugins.module_utils.causes.opensm import OPENSM
from ansible_collections.railwright.fabric.plugins.module_utils.causes.table import OF_IBDIAGNET, OF_OPENSM, look_up
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError, InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.files import decode
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.module_utils.opensm import checks, conf
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.engines import LAST_RESORT, engine_named
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.ibdiagnet import (
    Summary,
    judge_adaptive_routing,
    parse_summary,
)
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.judge_run import judge_engine, judge_sweep
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.keys import IMAGINARY_KEYS
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.known_keys import KNOWN_KEYS
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.log import STANDBY, Run, is_start, parse_log
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.saved import assess_saved
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.settings import Settings
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.wanted import acceptable_engines
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.judge import judge_routing_for_sharp
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from railwright.inspection.kind import MEBIBYTE, Kind, Saved

# log_max_size is 4096 MB in NVIDIA's own file.
LOG_LIMIT = 8192 * MEBIBYTE
_OWN = (OPENSM,)
MOST_SETTINGS = 5000
_CONF_TRACE = re.compile(r"(?:routing_engine|sm_priority|root_guid_file|sharp_enabled|sweep_interval) +\S+\s*$")
_LOG_LINE = re.compile(r"\[[0-9A-F]{4,16}\] 0x[0-9a-fA-F]{2} -> |tables configured on all switches|Entering \w+ state$")
_LOG_MARK = re.compile(r".{0,80}?\[[0-9A-F]{4,16}\] 0x[0-9a-fA-F]{2} -> |Entering [A-Z]+ state$|Error from osm_")
_IBDIAGNET_LINE = re.compile(
    r"IB Switches\s+:|Load Plugins from|-I- (?:Stage\s+Warnings|.{1,80} finished successfully)"
    # Mellanox's firmware tools begin their errors with -E- too.
    r"|-[EW]- (?:Link: |lid=|.{1,80} finished with (?:errors|warnings)|.*while the latest FW version)"
)


def _recognise_conf(lines: list[str]) -> int:
    entries = conf.entries("\n".join(lines))
    known = sum(_is_setting(entry.key, entry.value) for entry in entries)
    return 0 if known == 0 or known * 3 < len(entries) else 2


def _is_setting(key: str, value: str) -> bool:
    """Keys such as guid and console are words of other output too, so they count only as OpenSM would take them."""
    name = conf.key_name(key).lower()
    is_key = name in KNOWN_KEYS or name in IMAGINARY_KEYS
    return is_key and ("_" in name or (key == name and len(value.partition("#")[0].split()) == 1))


def _judge_conf(saved: Saved) -> Report:
    text = decode(saved.raw())
    if not _recognise_conf(list(saved.lines())[:MOST_SETTINGS]) and "routing_engine " not in text:
        raise InputError("It holds none of OpenSM's keys, so it is not an opensm.conf.")
    if len(conf.entries(text)) > MOST_SETTINGS:
        raise InputError(f"It has over {MOST_SETTINGS} settings, and OpenSM has a few hundred keys. Check the file.")
    try:
        assessment = assess_saved(text, saved.opensm_settings())
    except HostError as error:
        raise InputError(str(error)) from None
    return Report(kind="opensm-conf", facts=assessment.facts, findings=assessment.findings)


def _recognise_log(lines: list[str]) -> int:
    if any(_LOG_LINE.search(line[:300]) or _LOG_MARK.match(line) for line in lines):
        return 2
    return int(any(look_up(line[:1000], (OPENSM,)) for line in lines))


@dataclass
class _LatestErrors:
    """The error lines since OpenSM's last start."""

    log: ErrorLog = field(default_factory=lambda: ErrorLog(OF_OPENSM))
    # The line of the last sweep that ended well.
    subnet_up: int = 0

    def reading(self, lines: Iterable[str]) -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            if "SUBNET UP" in line:
                self.subnet_up = number
            elif is_start(line):
                self.log = ErrorLog(self.log.programs)
            # Nearly every line has OpenSM's own stamp, and can then be no other program's error.
            elif "] 0x" not in line or look_up(line, _OWN):
                self.log.read(number, line)
            yield line


def _judge_log(saved: Saved) -> Report:
    errors = _LatestErrors()
    run = parse_log(errors.reading(saved.lines()))
    if run == Run() and not errors.log:
        raise InputError(
            "It has no line in which OpenSM starts, takes a role, routes or fails. Give a longer part of the log."
        )
    findings = judge_errors(errors.log, errors.subnet_up)
    failed = any(finding.status == "fault" for finding in findings)
    if run.state == STANDBY:
        message = "OpenSM is a standby, which routes nothing. The master's log has the engine."
        findings.append(checks.RUNNING("ok", message))
    elif run.engine or run.unrouted or not failed:
        settings = saved.opensm_settings()
        findings += [*_engine_findings(run, settings), *judge_sweep(run)]
        findings += judge_routing_for_sharp(settings.sharp, {}, run.engine) if run.engine else []
    else:
        findings += judge_sweep(run)
    if run.exited and not failed:
        findings.append(
            checks.RUNNING("advice", "OpenSM exited at the end of this log.", fix="Check that OpenSM is running.")
        )
    facts = {"engine": run.engine, "state": run.state, "subnet_up": run.subnet_up, "version": run.version}
    codes = {"errors": dict(errors.log.codes.most_common())} if errors.log.codes else {}
    return Report(kind="opensm-log", facts={**facts, **codes}, findings=findings)


def _engine_findings(run: Run, settings: Settings) -> list[Finding]:
    ran = run.engine or "an engine"
    if settings.declares_routing:
        return [judge_engine(run, acceptable_engines(settings, {"routing_engine": ran}))]
    findings = [judge_engine(run, run.passed_over or [ran])]
    if engine_named(ran).adaptive:
        message = f"{ran} in the log does not prove that the switches route adaptively."
        findings.append(
            checks.ADAPTIVE_ROUTING(
                "advice", message, fix="Check the switches from a subnet manager: ibdiagnet -r | railwright inspect"
            )
        )
    elif ran == LAST_RESORT and not run.passed_over:
        message = "minhop is also what runs when routing_engine is misspelt, which leaves no trace in the log."
        findings.append(checks.ENGINE("advice", message, fix="Check the spelling of routing_engine in opensm.conf."))
    return findings


def _recognise_ibdiagnet(lines: list[str]) -> int:
    return 2 * any(_IBDIAGNET_LINE.match(line.strip()[:300]) for line in lines)


def _judge_ibdiagnet(saved: Saved) -> Report:
    summary = parse_summary(saved.lines())
    log = ErrorLog(OF_IBDIAGNET)
    for number, line in enumerate(saved.lines(), 1):
        log.read(number, line)
    if summary == Summary() and not log:
        raise InputError("It has no summary or error from ibdiagnet. Save all of its output, or ibdiagnet2.log.")
    wanted = saved.opensm_settings().adaptive_routing
    findings = judge_errors(log) + [
        checks.IBDIAGNET("fault", f"ibdiagnet's {stage} stage found errors.", subject=stage, actual=str(errors))
        for stage, errors in summary.errors.items()
        if errors
    ]
    if not summary.errors:
        findings += [checks.IBDIAGNET("ok", f"{name} finished successfully.") for name in summary.passed[:20]]
        message = "The output ends before the table of stages, so other stages may have found errors."
        findings.append(checks.IBDIAGNET("unknown", message, fix="Save all of ibdiagnet's output."))
    elif all(finding.status == "advice" for finding in findings):
        findings.append(checks.IBDIAGNET("ok", "No stage of ibdiagnet found an error."))
    if summary.switches and (summary.adaptive_switches is not None or wanted is not None):
        findings.append(judge_adaptive_routing(summary.switches, summary.adaptive_switches, wanted is not False))
    elif summary.switches:
        message = "ibdiagnet does not say that any switch has adaptive routing enabled."
        findings.append(checks.ADAPTIVE_ROUTING("advice", message, fix="Save the output of `ibdiagnet -r`."))
    facts = {name: getattr(summary, name) for name in ("switches", "adaptive_switches", "aggregation_nodes")}
    return Report(kind="ibdiagnet", facts=facts, findings=findings)


KINDS = (
    Kind("opensm-conf", "opensm.conf", _recognise_conf, _judge_conf, 4 * MEBIBYTE, trace=_CONF_TRACE),
    Kind("opensm-log", "OpenSM's log", _recognise_log, _judge_log, LOG_LIMIT, _LOG_MARK, is_log=True, reads=OF_OPENSM),
    Kind(
        "ibdiagnet",
        "the output of NVIDIA's ibdiagnet",
        _recognise_ibdiagnet,
        _judge_ibdiagnet,
        mark=_IBDIAGNET_LINE,
        is_log=True,
        reads=OF_IBDIAGNET,
    ),
)

"""OpenSM's config file and log, and ibdiagnet's summary."""

import re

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
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.log import STANDBY, Run, parse_log
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.saved import assess_saved
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.settings import Settings
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.wanted import acceptable_engines
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.judge import judge_routing_for_sharp
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from railwright.inspection.kind import MEBIBYTE, Kind, Saved

# log_max_size is 4096 MB in NVIDIA's own file.
LOG_LIMIT = 8192 * MEBIBYTE
MOST_SETTINGS = 5000
_LOG_LINE = re.compile(r"\[[0-9A-F]{4,16}\] 0x[0-9a-fA-F]{2} -> |tables configured on all switches|Entering \w+ state$")
_IBDIAGNET_LINE = re.compile(r"IB Switches\s+:|Load Plugins from|-I- (Stage\s+Warnings|.{1,80} finished successfully)")


def _recognise_conf(lines: list[str]) -> int:
    names = [conf.key_name(entry.key).lower() for entry in conf.entries("\n".join(lines))]
    known = sum(name in KNOWN_KEYS or name in IMAGINARY_KEYS for name in names)
    return 0 if known == 0 or known * 3 < len(names) else 2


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
    return 2 * any(_LOG_LINE.search(line[:300]) for line in lines)


def _judge_log(saved: Saved) -> Report:
    run = parse_log(saved.lines())
    if run == Run():
        raise InputError(
            "It has no line in which OpenSM starts, takes a role or routes. Give a longer part of the log."
        )
    if run.state == STANDBY:
        findings = [checks.RUNNING("ok", "OpenSM is a standby, which routes nothing. The master's log has the engine.")]
    else:
        settings = saved.opensm_settings()
        findings = [*_engine_findings(run, settings), *judge_sweep(run)]
        findings += judge_routing_for_sharp(settings.sharp, {}, run.engine) if run.engine else []
    if run.exited:
        findings.append(
            checks.RUNNING("advice", "OpenSM exited at the end of this log.", fix="Check that OpenSM is running.")
        )
    facts = {"engine": run.engine, "state": run.state, "subnet_up": run.subnet_up, "version": run.version}
    return Report(kind="opensm-log", facts=facts, findings=findings)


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
    if summary == Summary():
        raise InputError("It has no summary from ibdiagnet. Save all of its output, or ibdiagnet2.log.")
    wanted = saved.opensm_settings().adaptive_routing
    findings = [
        checks.IBDIAGNET("fault", f"ibdiagnet's {stage} stage found errors.", subject=stage, actual=str(errors))
        for stage, errors in summary.errors.items()
        if errors
    ]
    if not summary.errors:
        findings += [checks.IBDIAGNET("ok", f"{name} finished successfully.") for name in summary.passed[:20]]
        message = "The output ends before the table of stages, so other stages may have found errors."
        findings.append(checks.IBDIAGNET("unknown", message, fix="Save all of ibdiagnet's output."))
    elif not findings:
        findings.append(checks.IBDIAGNET("ok", "No stage of ibdiagnet found an error."))
    if summary.switches and (summary.adaptive_switches is not None or wanted is not None):
        findings.append(judge_adaptive_routing(summary.switches, summary.adaptive_switches, wanted is not False))
    elif summary.switches:
        message = "ibdiagnet does not say that any switch has adaptive routing enabled."
        findings.append(checks.ADAPTIVE_ROUTING("advice", message, fix="Save the output of `ibdiagnet -r`."))
    facts = {name: getattr(summary, name) for name in ("switches", "adaptive_switches", "aggregation_nodes")}
    return Report(kind="ibdiagnet", facts=facts, findings=findings)


KINDS = (
    Kind("opensm-conf", "opensm.conf", _recognise_conf, _judge_conf, 4 * MEBIBYTE),
    Kind("opensm-log", "OpenSM's log", _recognise_log, _judge_log, LOG_LIMIT),
    Kind("ibdiagnet", "the output of NVIDIA's ibdiagnet", _recognise_ibdiagnet, _judge_ibdiagnet),
)

"""sharp_am.cfg, sharp_hello's output, and the failure lines of sharp_am and of SHARP's clients."""

import re

from ansible_collections.railwright.fabric.plugins.module_utils.causes.known import Effect
from ansible_collections.railwright.fabric.plugins.module_utils.causes.sharp import SHARP
from ansible_collections.railwright.fabric.plugins.module_utils.causes.table import look_up
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.files import decode
from ansible_collections.railwright.fabric.plugins.module_utils.opensm import conf
from ansible_collections.railwright.fabric.plugins.module_utils.sharp import checks
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.judge import declared_keys, judge_config
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.output import (
    Output,
    judge_hello,
    parse_output,
)
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from railwright.inspection.kind import MEBIBYTE, Kind, Saved

_SHARP_LINE = re.compile(r"sharp_job_id:|resource request quota|sharp_am\[[0-9]+\]|LoadFabric critical error")
_MARK = re.compile(
    r"\[\S+:\d+:\d+ [^\]]+\]\S* ?\S* ?(?:INFO (?:job|sharp_job_id)|ERROR )|.{0,60} sharp_am\[\d|LoadFabric critical"
)
# The keys that NVIDIA's manual names and no other file has. Only an installed sharp_am can list them all.
_CONFIG_KEY = re.compile(
    r"ib_qpc_\w+|ib_port_guid|smx_\w+|dynamic_tree_\w+|reservation_\w+|fabric_update_interval|lst_file_\w+|max_tree_radix"
)
_CONFIG_TRACE = re.compile(rf"(?:{_CONFIG_KEY.pattern}) +\S+\s*$")


def _recognise_config(lines: list[str]) -> int:
    return 2 * any(_CONFIG_KEY.fullmatch(entry.key) for entry in conf.entries("\n".join(lines)))


def _judge_config(saved: Saved) -> Report:
    text, settings = decode(saved.raw()), parse_settings(saved.role("sharp"))
    if "\0" in text:
        raise InputError("It is UTF-16 or holds NUL bytes. Save sharp_am.cfg as UTF-8.")
    written = conf.parse(text)
    # Any other key may hold a secret.
    shown = {key: value for key, value in written.items() if _CONFIG_KEY.fullmatch(key) or key == "log_verbosity"}
    if not shown:
        raise InputError("It sets none of sharp_am's documented keys, so it does not look like a sharp_am.cfg.")
    findings = judge_config(settings, "sharp_am.cfg", text, conf.edit(text, declared_keys(settings, written)))
    if settings.enabled is None:
        message = "Not compared with any variable, since sharp_state is not given."
        findings.append(checks.CONFIG("advice", message, fix="Add -e sharp_state=enabled."))
    return Report(kind="sharp-conf", facts={"effective": conf.without_secrets(shown)}, findings=findings)


def _recognise(lines: list[str]) -> int:
    # SHARP's lines also turn up in the logs of NCCL's jobs, which have a kind of their own.
    return int(any(_SHARP_LINE.search(line) or look_up(line, (SHARP,)) for line in lines))


def _judge(saved: Saved) -> Report:
    output = parse_output(saved.lines())
    if output == Output():
        raise InputError("It has no verdict of sharp_hello and none of SHARP's known lines.")
    # The lines of a failed job follow from the cause that comes first.
    findings = [
        checks.FAILURE("fault", failure.meaning, actual=line, fix=failure.fix)
        for index, (failure, line) in enumerate(output.failures.items())
        if index == 0 or failure.effect == Effect.BREAKS
    ]
    if not findings and output.last_error:
        fix = "Look for the cause in the lines before this error."
        findings = [checks.FAILURE("fault", "SHARP reported an error.", actual=output.last_error, fix=fix)]
    if not findings:
        # A run without SHARP_COLL_ENABLE_SAT=1 asks for no streaming tree, so its absence counts only if declared.
        given = saved.role("sharp")
        findings = [judge_hello(output, "streaming" in given and parse_settings(given).streaming)]
        if findings[0].status == "ok" and "SAT" not in output.tree_types:
            fix = "Run sharp_hello with SHARP_COLL_ENABLE_SAT=1."
            findings.append(checks.PROOF("advice", "This run does not show streaming, which NCCL uses.", fix=fix))
    facts = {"passed": output.passed and not output.last_error, "trees": sorted(output.tree_types)}
    return Report(kind="sharp", facts=facts, findings=findings)


KINDS = (
    Kind("sharp-conf", "sharp_am.cfg", _recognise_config, _judge_config, MEBIBYTE, trace=_CONFIG_TRACE),
    Kind(
        "sharp",
        "sharp_hello's output, or a log of sharp_am or a client",
        _recognise,
        _judge,
        1024 * MEBIBYTE,
        _MARK,
        is_log=True,
        reads=(SHARP,),
    ),
)

"""sharp_hello's output, and the failure lines of sharp_am and of SHARP's clients."""

import re

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.sharp import checks
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.output import (
    FAILURES,
    Output,
    judge_hello,
    parse_output,
)
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.plugin_utils.report import Report
from railwright.inspection.kind import MEBIBYTE, Kind, Saved

_SHARP_LINE = re.compile(r"sharp_job_id:|resource request quota|sharp_am\[[0-9]+\]|LoadFabric critical error")


def _recognise(lines: list[str]) -> int:
    # SHARP's lines also turn up in the logs of NCCL's jobs, which have a kind of their own.
    return int(any(_SHARP_LINE.search(line) or any(each.mark in line for each in FAILURES) for line in lines))


def _judge(saved: Saved) -> Report:
    output = parse_output(saved.lines())
    if output == Output():
        raise InputError("It has no verdict of sharp_hello and none of SHARP's known lines.")
    findings = [
        checks.FAILURE("fault", failure.meaning, actual=line, fix=failure.fix)
        for failure, line in output.failures.items()
    ]
    if not findings and output.last_error:
        fix = "Read the lines before it."
        findings = [checks.FAILURE("fault", "SHARP reported an error.", actual=output.last_error, fix=fix)]
    if not findings:
        # A run without SHARP_COLL_ENABLE_SAT=1 asks for no streaming tree, so its absence counts only if declared.
        given = saved.role("sharp")
        findings = [judge_hello(output, "streaming" in given and parse_settings(given).streaming)]
        if findings[0].status == "ok" and "SAT" not in output.tree_types:
            fix = "Run it again with SHARP_COLL_ENABLE_SAT=1."
            findings.append(checks.PROOF("advice", "This run does not show streaming, which NCCL uses.", fix=fix))
    facts = {"passed": output.passed and not output.last_error, "trees": sorted(output.tree_types)}
    return Report(kind="sharp", facts=facts, findings=findings)


KINDS = (Kind("sharp", "sharp_hello's output, or a log of sharp_am or a client", _recognise, _judge, 1024 * MEBIBYTE),)

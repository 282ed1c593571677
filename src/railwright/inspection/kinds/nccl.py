"""A saved nccl.conf."""

from __future__ import annotations

import re
from dataclasses import asdict

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.files import decode
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import printable
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.reading import effective
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.saved import judge_saved
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.settings import fabric_intent
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from railwright.inspection.kind import MEBIBYTE, Kind, Saved

_SETTING = re.compile(r"\s*(export\s+)?(NCCL|SHARP_COLL|UCX)_\w+\s*=")
# Its lines alone are like those of a job's environment.
_TRACE = re.compile(r"(?:.*[$#+] )?(?:sudo )?cat \S*nccl\.conf\s*$")


def _recognise(lines: list[str]) -> int:
    """Job logs have such lines too, among many others."""
    content = [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
    assignments = [line for line in content if re.match(r"\s*(export\s+)?\w+\s*=", line)]
    return 1 if any(map(_SETTING.match, content)) and len(content) - len(assignments) <= max(3, len(assignments)) else 0


def _judge(saved: Saved) -> Report:
    if not any(re.match(r"[^#]*=", line) for line in saved.lines()):
        raise InputError("It sets no variable. An nccl.conf has lines of the form NAME=value.")
    options = saved.role("nccl")
    fabric = fabric_intent(saved.role("opensm"), saved.variables.get("sharp_state"))
    settings = parse_settings({**options, **asdict(fabric)})
    text = printable(decode(saved.raw()))
    findings = judge_saved(text, settings, [f"nccl_{name}" for name in options])
    return Report(kind="nccl-conf", facts={"effective": {} if "\0" in text else effective(text)}, findings=findings)


KINDS = (Kind("nccl-conf", "An nccl.conf, read as NCCL reads it", _recognise, _judge, MEBIBYTE, trace=_TRACE),)

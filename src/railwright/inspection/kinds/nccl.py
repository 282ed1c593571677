"""A saved nccl.conf."""

from __future__ import annotations

import codecs
import re

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.files import decode
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import printable
from ansible_collections.railwright.fabric.plugins.module_utils.nccl import checks
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.assess import judge_text
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.lint import Context
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.reading import effective
from ansible_collections.railwright.fabric.plugins.plugin_utils.report import Report
from railwright.inspection.kind import MEBIBYTE, Kind, Saved

_SETTING = re.compile(r"\s*(export\s+)?(NCCL|SHARP_COLL|UCX)_\w+\s*=")


def _recognise(lines: list[str]) -> int:
    """Job logs have such lines too, among many others."""
    content = [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
    assignments = [line for line in content if re.match(r"\s*(export\s+)?\w+\s*=", line)]
    return 1 if any(map(_SETTING.match, content)) and len(content) - len(assignments) <= max(3, len(assignments)) else 0


def _judge(saved: Saved) -> Report:
    if not any(re.match(r"[^#]*=", line) for line in saved.lines()):
        raise InputError("It sets no variable. An nccl.conf has lines of the form NAME=value.")
    raw = saved.raw()
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in raw:
        finding = checks.SYNTAX(
            "fault", "The file is not UTF-8, so NCCL reads nothing from it.", fix="Save it as UTF-8."
        )
        return Report(kind="nccl-conf", facts={"effective": {}}, findings=[finding])
    text = printable(decode(raw))
    return Report(kind="nccl-conf", facts={"effective": effective(text)}, findings=judge_text(text, Context()))


KINDS = (Kind("nccl-conf", "An nccl.conf, read as NCCL reads it", _recognise, _judge, MEBIBYTE),)

"""Lines of nccl.conf that NCCL does not read as their author meant them."""

from __future__ import annotations

import re
from typing import Optional

from ..core.files import encode
from ..core.findings import Finding
from . import checks
from .formats import NAME
from .reading import LONGEST, read_line, split_lines


def judge_syntax(text: str) -> list[Finding]:
    if "\0" in text:
        message = "The file is UTF-16 or holds NUL bytes, so NCCL misreads it."
        return [checks.SYNTAX("fault", message, fix="Save it as UTF-8.")]
    findings = []
    seen: dict[str, str] = {}
    for line in split_lines(text):
        name, value = read_line(line) or ("", "")
        problem = _misreading(line, name, value)
        if name and seen.setdefault(name, value) != value:
            problem = "The name is set twice. NCCL keeps the first value and ignores this one."
        if problem:
            # Only the name is shown, as a site may keep any variable here, secrets too.
            meant = re.findall(NAME, re.sub(r"^\W*export\s", "", line.partition("=")[0]))
            findings.append(checks.SYNTAX("fault", problem, subject=meant[0] if meant else None))
    if "\r\n" in text:
        message = "Lines end in CRLF. Before 2.30, NCCL takes the carriage return as part of the value."
        findings.append(checks.SYNTAX("fault", message, fix="Convert the file with dos2unix."))
    if re.search(r"\r[^\n]", text):
        message = "Lines end in a carriage return alone, so NCCL reads them as one line."
        findings.append(checks.SYNTAX("fault", message, fix="Convert the file with mac2unix."))
    return findings


def _misreading(line: str, name: str, value: str) -> Optional[str]:
    if not name:
        meant = re.match(r"\s*(export\s+)?NCCL_", line)
        return "The line has no equals sign, so NCCL skips it." if meant else None
    if name.lstrip("\ufeff \t").startswith("#"):
        return None
    if name.startswith("\ufeff"):
        return "A byte-order mark is part of the first name, so NCCL ignores that line."
    if re.match(r"\s*export\s", name):
        return "NCCL takes `export` as part of the name, so the line has no effect."
    if name != name.strip():
        return "NCCL takes spaces as part of the name, so the line has no effect."
    problems = (
        (value.startswith(("'", '"')), "NCCL takes quotes as part of the value, and a number in quotes as 0."),
        (re.search(r"\s#", value), "NCCL takes a comment at the end of a line as part of the value."),
        (value != value.strip() and not value.strip().isdigit(), "NCCL takes spaces as part of the value."),
        (
            re.search(r"\$[{A-Za-z_]|^~|\{\{", value),
            "The value holds a variable or a template, which NCCL does not expand.",
        ),
        (len(encode(line.partition("=")[2])) > LONGEST, f"NCCL cuts the value at {LONGEST} bytes."),
    )
    return next((problem for found, problem in problems if found), None)

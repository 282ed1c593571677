"""A node's own result as text, JSON, JUnit XML or metrics. `railwright report` makes a page of the JSON."""

from __future__ import annotations

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ..core.findings import Finding, Status
from ..core.metrics import gauge

KIND = "node"
_WORST_FIRST: tuple[Status, ...] = ("fault", "drift", "unknown", "advice", "ok")
_JUNIT = {"fault": "failure", "drift": "failure", "unknown": "error", "advice": "skipped"}


class Result(NamedTuple):
    host: str
    findings: Sequence[Finding]
    facts: dict[str, Any]


def exit_code(findings: Sequence[Finding]) -> int:
    statuses = {finding.status for finding in findings}
    return 3 if statuses & {"drift", "fault"} else 4 if "unknown" in statuses else 0


def described(finding: Finding) -> str:
    return _visible(f"{finding.check}{f' ({finding.subject})' if finding.subject else ''}: {finding.message}")


def as_text(result: Result) -> str:
    def lines() -> Iterator[str]:
        for finding in sorted(result.findings, key=lambda each: _WORST_FIRST.index(each.status)):
            if finding.status != "ok":
                yield f"{finding.status.upper()} {described(finding)}"
                details = {name: getattr(finding, name) for name in ("expected", "actual", "configured", "fix")}
                yield from (_visible(f"  {name.capitalize()}: {value}") for name, value in details.items() if value)
        verdicts = {0: "passes its own check", 3: "has drift or a fault", 4: "could not be checked completely"}
        yield f"{result.host} {verdicts[exit_code(result.findings)]}. Other nodes and the fabric were not read."

    return "".join(f"{line}\n" for line in lines())


def as_json(result: Result) -> str:
    findings = [{**vars(finding), "host": result.host} for finding in result.findings]
    created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    document = {"schema": 1, "kind": KIND, "created": created, "facts": result.facts, "findings": findings}
    return json.dumps(document, indent=1) + "\n"


def as_prometheus(result: Result) -> str:
    counts = Counter((finding.check, finding.status) for finding in result.findings)
    checks = sorted({check for check, _ in counts})
    findings = [({"check": check, "status": each}, counts[check, each]) for check in checks for each in _WORST_FIRST]
    return (
        gauge("last_run_timestamp_seconds", [({}, int(time.time()))], KIND)
        + gauge("exit_code", [({}, exit_code(result.findings))], KIND)
        + gauge("findings", findings, KIND)
    )


def as_junit(result: Result) -> str:
    from xml.etree import ElementTree  # Imported late: no hook needs it.

    outcomes = Counter(_JUNIT.get(finding.status) for finding in result.findings)
    counts = {"tests": len(result.findings), "failures": outcomes["failure"], "errors": outcomes["error"]}
    root = ElementTree.Element("testsuites", {name: str(count) for name, count in counts.items()})
    suite = ElementTree.SubElement(root, "testsuite", root.attrib, name=f"railwright {KIND}")
    for finding in result.findings:
        name = _visible(f"{result.host} {finding.subject or ''}".strip())
        case = ElementTree.SubElement(suite, "testcase", classname=finding.check, name=name)
        if finding.status != "ok":
            ElementTree.SubElement(case, _JUNIT[finding.status], message=_visible(finding.message))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


RENDERERS: dict[str, Callable[[Result], str]] = {
    "text": as_text,
    "json": as_json,
    "junit": as_junit,
    "prometheus": as_prometheus,
}


def _visible(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)

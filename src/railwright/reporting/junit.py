"""A report as JUnit XML: a suite for each check, and a case for each host."""

from __future__ import annotations

from collections import defaultdict
from xml.etree import ElementTree

from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import visible
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.entries import WORST_FIRST, worst
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.fixes import limited_commands
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.overview import coverage_lines, state_rows
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.summary import values

from .document import created_at

_OUTCOMES = {"fault": "failure", "drift": "failure", "unknown": "error", "advice": "skipped"}


def render(report: Report) -> str:
    by_check: dict[str, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in report.findings:
        by_check[finding.check][finding.host or report.kind].append(finding)
    root = ElementTree.Element("testsuites", name=visible(f"railwright {report.kind}"))
    timestamp = f"{created_at(report):%Y-%m-%dT%H:%M:%S}"
    if lines := [*(f"{title}: {value}" for title, value in state_rows(report)), *coverage_lines(report)]:
        overview = ElementTree.SubElement(root, "testsuite", name="overview", timestamp=timestamp, tests="0")
        ElementTree.SubElement(overview, "system-out").text = "\n".join(map(visible, lines))
    for check, by_host in sorted(by_check.items()):
        suite = ElementTree.SubElement(root, "testsuite", name=visible(check), timestamp=timestamp)
        suite.extend(_case(check, host, findings) for host, findings in by_host.items())
        _count(suite, tests="testcase", failures="failure", errors="error", skipped="skipped")
    _count(root, tests="testcase", failures="failure", errors="error")
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _case(check: str, host: str, findings: list[Finding]) -> ElementTree.Element:
    case = ElementTree.Element("testcase", classname=visible(check), name=visible(host))
    status = worst(findings)
    if status != "ok":
        shown = sorted((f for f in findings if f.status != "ok"), key=lambda f: WORST_FIRST.index(f.status))
        outcome = ElementTree.SubElement(case, _OUTCOMES[status], message=visible(shown[0].message))
        if status != "advice":
            outcome.set("type", status)
        commands = limited_commands(shown)
        fixes = dict.fromkeys(f"Fix: {commands.get(each.fix, each.fix)}" for each in shown if each.fix)
        outcome.text = "\n".join(visible(line) for line in [*map(_line, shown), *fixes])
    return case


def _line(finding: Finding) -> str:
    line = ": ".join(filter(None, [finding.subject, finding.message]))
    return f"{line} ({values(finding)})" if values(finding) else line


def _count(element: ElementTree.Element, **tags: str) -> None:
    for attribute, tag in tags.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))

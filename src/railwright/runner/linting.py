"""The run behind `railwright lint`. Whatever keeps Ansible from reading the inventory becomes a finding too."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import yaml

from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.plugin_utils import records
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory import checks
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import LINT, Report

from .options import AnsibleOptions
from .playbook import PlaybookRun, output_of, run_playbook

# By itself Ansible only warns of a source that it cannot parse, and goes on with the others.
_ENVIRONMENT = {"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true", "ANSIBLE_DUPLICATE_YAML_DICT_KEY": "warn"}
# Ansible's message and where it arose. The lines of the file that it goes on to quote may hold a secret.
_MESSAGE = re.compile(r"^\[(ERROR|WARNING)\]: (.*)(?:\nOrigin: (.*))?", re.MULTILINE)
# So may the text that the message itself quotes, which runs to its end. The name of a plugin is no such text.
_QUOTED = re.compile(r"""(?:, got: |:? ['"](?![\w.]+' plugin)).*""")
_REPEATED = "duplicate mapping key"


class _AnsiblesTags(yaml.SafeLoader):
    """Knows the tags that Ansible does, and so fails on any other."""


for _tag in ("!vault", "!vault-encrypted", "!unsafe"):
    _AnsiblesTags.add_constructor(_tag, lambda loader, node: None)


def lint_inventory(ansible: AnsibleOptions, *, strict: bool) -> Report:
    printed: list[str] = []
    run = run_playbook("lint", ansible, on_event=lambda event: printed.append(output_of(event)), more_env=_ENVIRONMENT)
    messages = [(level, _told(text, origin)) for level, text, origin in _MESSAGE.findall("\n".join(printed))]
    if run.results.keys() & {"railwright_report", "railwright_problems"}:
        report = records.load(Report, json.loads(run.result("railwright_report")))
    else:
        report = Report(kind=LINT, findings=[_not_read(run, messages, ansible)])
    repeated = [text for _, text in dict.fromkeys(messages) if _REPEATED in text]
    if repeated:
        report.findings = [
            each for each in report.findings if (each.check, each.status) != (checks.VARIABLE.name, "ok")
        ]
        report.findings += [checks.VARIABLE("advice", text, fix="Keep one: only the last counts.") for text in repeated]
    fix = "Correct it, and check the result with: ansible-inventory --graph --vars"
    skipped = dict.fromkeys(text for _, text in messages if text.startswith("Skipping"))
    report.findings += [
        checks.READABLE("fault", f"Ansible ignores part of the inventory. {text}", fix=fix) for text in skipped
    ]
    if skipped:
        report.findings = [each for each in report.findings if each.status != "ok"]
    if strict:
        report.findings = [
            replace(each, status="fault") if each.status == "advice" else each for each in report.findings
        ]
    report.facts["strict"] = strict
    return report


def _told(text: str, origin: str) -> str:
    if _REPEATED not in text and not text.startswith("Skipping"):  # These quote only names.
        text = _QUOTED.sub("", text)
    return f"{text} ({origin})" if origin else text


def _not_read(run: PlaybookRun, messages: list[tuple[str, str]], ansible: AnsibleOptions) -> Finding:
    told = [text for level, text in messages if level == "ERROR" or text.startswith("Failed to parse")]
    reason = (
        " ".join(dict.fromkeys(told or (_told(error, "") for error in run.errors)))
        or f"Ansible ended with status {run.returncode} and no verdict."
    )
    if run.started_tasks or not told or re.search(r"(?i)decrypt|vault secrets", reason):
        return checks.READABLE("unknown", reason)
    if reason.startswith("YAML parsing failed") and (places := list(_broken_yaml(ansible.inventory or ["."]))):
        reason += f" ({', '.join(places)})"
    return checks.READABLE(
        "fault", reason, fix="Correct what Ansible names, and try it with ansible-inventory --graph."
    )


def _broken_yaml(sources: Iterable[str]) -> Iterator[str]:
    """Ansible does not say which file of group_vars or host_vars it could not parse."""
    folders = {path if path.is_dir() else path.parent for path in map(Path, sources)}
    patterns = [f"{'*/' * depth}{kind}_vars/**/*" for depth in range(3) for kind in ("group", "host")]
    for path in sorted({path for folder in folders for pattern in patterns for path in folder.glob(pattern)}):
        try:
            if path.suffix in ("", ".yml", ".yaml"):
                yaml.load(path.read_bytes(), _AnsiblesTags)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            yield f"{path}:{mark.line + 1}" if mark else str(path)
        except OSError:
            continue

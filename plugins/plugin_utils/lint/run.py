"""All that can be found wrong in an inventory with no host contacted: what playbooks refuse, and what they let by."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from ansible.errors import AnsibleError

from ...module_utils.core.errors import InputError
from ...module_utils.core.findings import Check, Finding
from ...module_utils.nccl import checks as nccl_checks
from ...module_utils.opensm import checks as opensm_checks
from ..inventory import checks, preflight
from ..inventory.groups import judge_groups
from ..inventory.site import Site
from ..reports.report import LINT, Report
from . import layout, names, rollouts, subjects

Judge = Callable[[Site, Sequence[Site]], Iterable[Finding]]

# Each with the checks that it makes. What it refuses as input goes under the first.
_JUDGES: tuple[tuple[Judge, tuple[Check, ...]], ...] = (
    (preflight.judge_members, (checks.VALUE, checks.READABLE, checks.RACK)),
    (lambda site, _: judge_groups(site), (checks.HOSTS,)),
    (layout.unread_files, (checks.VARIABLE,)),
    (names.other_roles, (checks.VALUE,)),
    (names.misspelt, (checks.VARIABLE,)),
    (names.misplaced, (checks.VARIABLE,)),
    (rollouts.named_racks, (checks.RACK,)),
    (rollouts.windows, (checks.WINDOWS,)),
    (rollouts.contradictions, (checks.CONTRADICTION,)),
    (subjects.nccl, (nccl_checks.VALUE, nccl_checks.VARIABLE, checks.CONTRADICTION)),
    (subjects.managers, (opensm_checks.ALIKE, opensm_checks.SYNTAX)),
    (subjects.firmware, (checks.CONTRADICTION,)),
)


def lint(site: Site, hosts: Iterable[str]) -> Report:
    try:
        members = preflight.members_among(site, hosts)
    except InputError as error:
        return Report(kind=LINT, findings=preflight.refusals(error, checks.HOSTS))
    except AnsibleError as error:
        return Report(kind=LINT, findings=[preflight.unreadable("The name of a group", error)])
    findings = [checks.HOSTS("ok", "It is in one of Railwright's groups.", host=member.host) for member in members]
    for judge, (first, *_) in _JUDGES:
        findings += _judged(judge, first, site, members, findings)
    findings = list(dict.fromkeys(findings))
    return Report(kind=LINT, findings=[*findings, *_passes(findings)])


def _judged(judge: Judge, check: Check, site: Site, members: Sequence[Site], known: list[Finding]) -> list[Finding]:
    """A judge stops at a value that it cannot use. That has usually been reported already, for each host."""
    found: list[Finding] = []
    try:
        found.extend(judge(site, members))
    except InputError as error:
        said = {finding.message for finding in known}
        found += [finding for finding in preflight.refusals(error, check) if finding.message not in said]
    except AnsibleError as error:
        if all(finding.status != "unknown" for finding in known):
            found.append(preflight.unreadable(f"A variable that {check.name} needs", error))
    return [_with_subject(finding) for finding in found]


def _with_subject(finding: Finding) -> Finding:
    """A refusal begins with its variable, by which a waiver or a program can then find it."""
    name = finding.message.partition(" ")[0].rstrip(":")
    return replace(finding, subject=name) if finding.subject is None and "_" in name and name.islower() else finding


def _passes(findings: Sequence[Finding]) -> Iterator[Finding]:
    """With a value that could not be used, the other checks did not see everything, and none passes."""
    spoken = {finding.check for finding in findings}
    if not spoken & {checks.VALUE.name, checks.READABLE.name}:
        for check in dict.fromkeys(check for _, made in _JUDGES for check in made if check.name not in spoken):
            yield check("ok", "No problem was found in the inventory.")

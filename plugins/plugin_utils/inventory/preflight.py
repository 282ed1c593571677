"""What every playbook refuses in an inventory, before it touches a host."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ansible.errors import AnsibleError

from ...module_utils.core.errors import InputError
from ...module_utils.core.findings import Check, Finding
from ..rollout import settings as rollout_settings
from ..subjects.table import SUBJECTS
from . import checks
from .groups import judge_groups
from .hostnames import fold
from .misspellings import misspellings
from .racks import rack_identity, rack_of
from .roles import role_options, role_table
from .site import GROUP_VARIABLES, Group, Site


def check_inventory(site: Site, hosts: Iterable[str], needed: Group | None = None) -> list[str]:
    """Raise InputError with every problem at once, alike hosts folded. Returns warnings."""
    of_groups = list(judge_groups(site))
    if misspelt := [f"{finding.message} {finding.fix}" for finding in of_groups if finding.status == "fault"]:
        raise InputError(*misspelt)
    members = members_among(site, hosts)
    if needed and not any(member.belongs_to(needed) for member in members):
        raise InputError(f"This runs on {site.group_name(needed)}, and none is among the hosts. Check -i and --limit.")
    problems: dict[str, list[str]] = defaultdict(list)
    for finding in judge_members(site, members):
        problems[finding.message] += filter(None, [finding.host])
    if problems:
        raise InputError(*(f"{fold(names)}: {problem}" if names else problem for problem, names in problems.items()))
    of_variables = misspellings(name for member in members for name in member.names())
    return [*(finding.message for finding in of_groups), *of_variables.values()]


def members_among(site: Site, hosts: Iterable[str]) -> list[Site]:
    members = [member for member in map(site.of, hosts) if any(map(member.belongs_to, GROUP_VARIABLES))]
    if not members:
        raise InputError(
            f"No host is in {', '.join(GROUP_VARIABLES)}. Check -i and --limit, or name your own groups with "
            f"{', '.join(GROUP_VARIABLES.values())}."
        )
    return members


def judge_members(site: Site, members: Sequence[Site]) -> Iterator[Finding]:
    spellings: dict[str, set[str]] = defaultdict(set)
    for member in members:
        yield from _judge_rack(member, spellings)
        for role in roles_of(member):
            yield from judge_role(role, member, site)
    for names in (names for names in spellings.values() if len(names) > 1):
        yield checks.RACK(
            "fault",
            f"rack: {' and '.join(sorted(names))} may or may not be one rack; YAML reads an unquoted 01 as 1, and 010"
            " as 8. Put rack names in quotes, and spell each in one way.",
        )


def roles_of(member: Site) -> list[str]:
    groups = set(filter(member.belongs_to, GROUP_VARIABLES))
    return [*(subject.name for subject in SUBJECTS if subject.groups & groups), "drift", "rollout"]


def judge_role(role: str, member: Site, site: Site) -> list[Finding]:
    try:
        if role == "rollout":
            rollout_settings.check_host(member, site)
        else:
            role_options(role, member)
    except InputError as error:
        return refusals(error, checks.VALUE, member.host)
    except AnsibleError as error:
        findings = judge_each_variable(role, member)
        is_explained = any(finding.status == "unknown" for finding in findings)
        return findings + [unreadable(f"A variable that the {role} role uses", error, member.host)] * (not is_explained)
    return []


def refusals(error: InputError, check: Check, host: str | None = None) -> list[Finding]:
    return [check("fault", problem, host=host) for problem in error.problems]


def unreadable(what: str, error: AnsibleError, host: str | None = None) -> Finding:
    return checks.READABLE("unknown", f"{what} cannot be evaluated: {error.message}", host=host)


def _judge_rack(member: Site, spellings: dict[str, set[str]]) -> list[Finding]:
    try:
        rack = rack_of(member)
    except AnsibleError as error:
        return [unreadable("rack", error, member.host)]
    if rack is not None:
        spellings[rack_identity(rack)].add(rack)
    elif member.belongs_to("gpu_nodes"):
        message = 'rack: a GPU node needs the name of its rack, as text. Add, for instance, rack: "r01".'
        return [checks.RACK("fault", message, host=member.host)]
    return []


def judge_each_variable(role: str, member: Site) -> list[Finding]:
    """Names the variables that cannot be evaluated, and still judges each of the others."""
    table, values, findings = role_table(role), {}, []
    for name, variable in table.in_inventory().items():
        try:
            values[variable.name] = member.get(name)
        except AnsibleError as error:
            findings.append(unreadable(name, error, member.host))
    try:
        table.check(values)
    except InputError as error:
        findings += refusals(error, checks.VALUE, member.host)
    return findings

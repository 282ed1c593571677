"""Variables that no playbook would complain of, since none reads them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...module_utils.core.findings import Finding
from ..inventory import checks
from ..inventory.misspellings import misspellings
from ..inventory.preflight import judge_each_variable, judge_role, roles_of
from ..inventory.roles import role_names, role_variables
from ..inventory.site import Site
from ..subjects.table import SUBJECTS


def other_roles(site: Site, members: Sequence[Site]) -> Iterator[Finding]:
    """The variables of the roles that drift and a rollout do not run on a host."""
    variables = {role: set(role_variables(role)) for role in role_names()}
    for member in members:
        names, own = member.names(), roles_of(member)
        for role in (role for role in variables if role not in own and not variables[role].isdisjoint(names)):
            is_run = role == "validate" and member.belongs_to("gpu_nodes")
            yield from judge_role(role, member, site) if is_run else judge_each_variable(role, member)


def misspelt(site: Site, members: Sequence[Site]) -> Iterator[Finding]:
    names = {member.host: set(member.names()) for member in members}
    for name, warning in misspellings(set().union(*names.values())).items():
        yield from (
            checks.VARIABLE("advice", warning, subject=name, host=host) for host in names if name in names[host]
        )


def misplaced(site: Site, members: Sequence[Site]) -> Iterator[Finding]:
    names = {member.host: set(member.names()) for member in members}
    for subject in SUBJECTS:
        users = {host for group in subject.groups for host in site.group(group)}
        # --limit hides the other hosts. With no subnet manager, the nodes still use the fabric's variables.
        if not users <= set(names) or not (users or subject.groups == {"gpu_nodes"}):
            continue
        groups = " or ".join(sorted(map(site.group_name, subject.groups)))
        for name in (name for name in role_variables(subject.name) if all(name not in names[host] for host in users)):
            message, fix = f"{name} is set for no host in {groups}, so it has no effect.", f"Set it for {groups}."
            holders = (host for host in names if name in names[host])
            yield from (checks.VARIABLE("advice", message, subject=name, fix=fix, host=host) for host in holders)

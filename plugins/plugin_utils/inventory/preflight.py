"""Everything that can be found wrong in an inventory without touching a host."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Iterable

from ansible.errors import AnsibleError

from ...module_utils.core.errors import InputError
from ..intent import ROLES_BY_GROUP, role_options
from ..rollout import settings as rollout_settings
from .hostnames import fold
from .racks import rack_identity, rack_of
from .site import GROUP_VARIABLES, Site, role_names, role_variables


def check_inventory(site: Site, hosts: Iterable[str]) -> list[str]:
    """Raise InputError with every problem at once, alike hosts folded. Returns warnings."""
    members = [site.of(host) for host in hosts]
    members = [member for member in members if any(member.belongs_to(group) for group in GROUP_VARIABLES)]
    if not members:
        raise InputError(
            f"No host is in {', '.join(GROUP_VARIABLES)}. Check -i and --limit, or name your own groups with "
            f"{', '.join(GROUP_VARIABLES.values())}."
        )
    problems: dict[str, list[str]] = defaultdict(list)
    for member in members:
        for problem in _problems_of(member, site):
            problems[problem].append(member.host)
    messages = [f"{fold(names)}: {problem}" for problem, names in problems.items()]
    messages += _rack_spellings(members)
    if messages:
        raise InputError(*messages)
    return _unknown_variables({name for member in members for name in member.names()})


def _problems_of(member: Site, site: Site) -> list[str]:
    problems = []
    if member.belongs_to("gpu_nodes") and rack_of(member) is None:
        problems.append('rack: a GPU node needs the name of its rack, as text. Add, for instance, rack: "r01".')
    roles = dict.fromkeys(role for group, roles in ROLES_BY_GROUP.items() if member.belongs_to(group) for role in roles)
    for role in (*roles, "drift", "rollout"):
        try:
            if role == "rollout":
                rollout_settings.check_host(member, site)
            else:
                role_options(role, member)
        except InputError as error:
            problems += error.problems
        except AnsibleError as error:
            problems.append(f"a variable of the {role} role cannot be evaluated: {error.message}")
    return list(dict.fromkeys(problems))


def _rack_spellings(members: list[Site]) -> list[str]:
    spellings: dict[str, set[str]] = defaultdict(set)
    for rack in filter(None, map(rack_of, members)):
        spellings[rack_identity(rack)].add(rack)
    return [
        f"rack: {' and '.join(sorted(names))} may or may not be one rack; YAML reads an unquoted 01 as 1, and 010 as 8."
        " Put rack names in quotes, and spell each in one way."
        for names in spellings.values()
        if len(names) > 1
    ]


def _unknown_variables(names: set[str]) -> list[str]:
    """Only warnings, since other roles may own variables with these prefixes."""
    roles = role_names()
    known = [name for role in roles for name in role_variables(role)]
    prefixes = tuple(f"{role}_" for role in roles)
    warnings = []
    for name in sorted(names - set(known)):
        ours = name.startswith(prefixes)
        nearest = difflib.get_close_matches(name, known, n=1, cutoff=0.6 if ours else 0.88)
        if not name.startswith(("_", "ansible_")) and (ours or nearest):
            hint = f" Did you mean {nearest[0]}?" if nearest else ""
            warnings.append(f"Railwright has no variable {name}, and ignores it.{hint}")
    return warnings

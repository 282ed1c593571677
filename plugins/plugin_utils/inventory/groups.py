"""Groups that were meant to be Railwright's. Ansible takes any name, and their hosts would never be read."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence

from ...module_utils.core.findings import Finding, Status
from ...module_utils.core.values import suggestion
from . import checks
from .site import GROUP_VARIABLES, Site


def judge_groups(site: Site) -> Iterator[Finding]:
    present = site.get("groups") or {}
    ours = {host for group in GROUP_VARIABLES for host in site.group(group)}
    unused = [name for name, hosts in present.items() if not ours.issuperset(hosts)]
    for group, variable in GROUP_VARIABLES.items():
        name = site.group_name(group)
        if name not in present and name != group:
            # With no group of a like name, it is how a run is told to do without these hosts.
            hint = suggestion(name, present)
            message = f"{variable} names the group {name}, which does not exist.{hint}"
            status: Status = "fault" if hint else "advice"
            yield checks.HOSTS(status, message, subject=name, fix="Correct the name, or add the group.")
        elif site.get(variable) is None and (near := _misspelt(name, present, unused)):
            message = f"The group {near} looks like {name}, but Railwright does not use it."
            fix = f"Rename it, or set {variable}: {near}. If it is another group, set {variable}: {name}"
            yield checks.HOSTS("fault", message, subject=name, fix=fix)


def _misspelt(name: str, present: Mapping[str, Sequence[str]], unused: Sequence[str]) -> str | None:
    """Beside the real group, only another spelling of the same words counts. cpu_nodes never does."""

    def letters(text: str) -> str:
        return re.sub(r"[^a-z0-9]|e?s?$", "", text.lower())

    for other in unused if present.get(name) else present:
        is_close = letters(other)[:1] == name[0] and difflib.SequenceMatcher(None, name, other.lower()).ratio() >= 0.88
        if other != name and (letters(other) == letters(name) or (is_close and not present.get(name))):
            return other
    return None

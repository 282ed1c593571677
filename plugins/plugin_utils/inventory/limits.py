"""The hosts that --limit and --rack choose. Of a term that matches nothing, Ansible only warns."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ansible.inventory.manager import split_host_pattern

from ...module_utils.core.errors import InputError
from ...module_utils.core.values import suggestion
from ..plaintext import first_few, shortened
from .hostnames import expand, fold, hosts_by, short_name, split_list
from .racks import rack_identity, rack_of
from .site import Site

# The hosts that one term means to Ansible.
Match = Callable[[str], list[str]]


@dataclass
class Selection:
    hosts: list[str]
    warnings: list[str] = field(default_factory=list)


def require_matches(site: Site, limit: str, match: Match) -> None:
    """For a limit that Ansible has applied by itself."""
    problems = []
    for term in _terms(limit):
        pattern = term.lstrip("!&")
        if not (match(pattern) or _excludes_empty_group(site, term)):
            hint = " The railwright command takes Slurm's host lists; ansible-playbook does not." * ("[" in pattern)
            problems.append(_no_match(site, pattern) + hint)
    if problems:
        raise InputError(*problems)


def select(site: Site, limit: str | None, racks: Sequence[str], match: Match) -> Selection:
    """A term means what it does to Ansible. One that means nothing there is read as Slurm's host list."""
    everyone, warnings = site.get("groups")["all"], []
    chosen: dict[str, list[set[str]]] = {"": [], "&": [], "!": []}
    for term in _terms(limit or ""):
        sign, pattern = term[0] if term[0] in "!&" else "", term.lstrip("!&")
        hosts = match(pattern)
        if hosts and (warning := _other_meaning(site, pattern, hosts)):
            warnings.append(warning)
        chosen[sign].append(set(hosts if hosts or _excludes_empty_group(site, term) else _in_host_list(site, pattern)))
    if racks:
        chosen["&"].append(_in_racks(site, racks))
    wanted = set().union(*chosen[""] or [everyone]).intersection(*chosen["&"]).difference(*chosen["!"])
    if not (hosts := [host for host in everyone if host in wanted]):
        raise InputError("No host is left after --limit and --rack. Each matches some, and no host is in all of them.")
    return Selection(hosts, warnings)


def _terms(limit: str) -> Iterator[str]:
    words = split_list(limit)
    # As Ansible does, colons and spaces part the terms only where no comma does.
    for term in words if "," in limit else split_host_pattern(limit):
        if not term.startswith("@"):
            yield term
            continue
        try:
            lines = Path(term[1:]).read_text(errors="replace").split("\n")
        except OSError as error:
            raise InputError(f"--limit: cannot read {term[1:]}: {error.strerror}.") from error
        yield from (word for line in lines for word in (split_list(line) if "," in line else split_host_pattern(line)))


def _excludes_empty_group(site: Site, term: str) -> bool:
    return term.startswith("!") and term[1:] in site.get("groups")


def _in_host_list(site: Site, pattern: str) -> list[str]:
    """Slurm knows a host by its short name, or by rollout_scheduler_name."""
    try:
        names = expand([pattern]) if "[" in pattern and not re.search(r"[*?~]", pattern) else [pattern]
    except ValueError as error:
        raise InputError(f"--limit: {error}") from None
    everyone = site.get("groups")["all"]
    known = {host: [host] for host in everyone}
    if not known.keys() >= set(names):
        known = {**hosts_by({host: short_name(host) for host in everyone}), **known}
    if not known.keys() >= set(names):
        declared = {host: name for host in everyone if (name := site.of(host).get("rollout_scheduler_name"))}
        known = {**hosts_by({host: str(name) for host, name in declared.items()}), **known}
    missing = [name for name in names if len(known.get(name, ())) != 1]
    if missing == names:
        raise InputError(_no_match(site, pattern))
    if missing:
        raise InputError(
            f"--limit: {pattern} names {shortened(fold(missing), 200)}, which the inventory does not have."
        )
    return [known[name][0] for name in names]


def _other_meaning(site: Site, pattern: str, hosts: list[str]) -> str | None:
    """With a group gpu and hosts gpu1 and gpu2, gpu[1-2] is the group's second and third host."""
    try:
        names = set(expand([pattern])) if "[" in pattern else set()
    except ValueError:
        return None
    if not names or names == set(hosts) or not names <= set(site.get("groups")["all"]):
        return None
    if not pattern.endswith("]"):  # As a glob, [1-16] is one character: 1 or 6. Nobody means that.
        raise InputError(f"--limit: to Ansible, {pattern} means only {first_few(hosts)}. Write the names, or use *.")
    return (
        f"--limit: {pattern} is an Ansible pattern here, for {first_few(hosts)}. For Slurm's meaning, list the names."
    )


def _in_racks(site: Site, given: Sequence[str]) -> set[str]:
    racks = hosts_by({host: rack for host in site.get("groups")["all"] if (rack := rack_of(site.of(host)))})
    known = {rack_identity(rack): hosts for rack, hosts in racks.items()}
    words = [word for text in given for word in ([text] if text in racks else split_list(text) or [text])]
    try:
        names = [name for word in words for name in (expand([word]) if "[" in word and word not in racks else [word])]
    except ValueError as error:
        raise InputError(f"--rack: {error}") from None
    if missing := [name for name in names if rack_identity(name) not in known]:
        raise InputError(
            f"--rack: no host is in the rack {missing[0]!r}. The racks are {first_few(list(racks)) or 'none'}."
        )
    return {host for name in names for host in known[rack_identity(name)]}


def _no_match(site: Site, pattern: str) -> str:
    groups = site.get("groups")
    hint = suggestion(pattern, {*groups, *groups["all"]} - {pattern})
    return f"--limit: {shortened(pattern, 200)} matches no host.{hint}"

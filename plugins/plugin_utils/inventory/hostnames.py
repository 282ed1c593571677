"""Host names as operators read and write them."""

from __future__ import annotations

import fnmatch
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from ...module_utils.core.values import natural_order

try:
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException
except ImportError:  # The collection alone does not bring it; the names are then listed in full.
    NodeSet = None

T = TypeVar("T")

MOST_NAMES = 200_000

# NodeSet refuses a number of over 100 digits.
_FOLDABLE = re.compile(r"(?!.*[0-9]{100})[A-Za-z][A-Za-z0-9_.-]*")


@dataclass(frozen=True)
class Names:
    """Names as a site lists them: in full, as ranges such as r01n[01-04], or with * and ?."""

    exact: frozenset[str]
    patterns: tuple[str, ...]

    def __contains__(self, name: str | None) -> bool:
        return name is not None and (name in self.exact or any(fnmatch.fnmatchcase(name, p) for p in self.patterns))


def parse_names(value: str | Iterable[str]) -> Names:
    words = split_list(value) if isinstance(value, str) else [word.strip() for word in value]
    exact = frozenset([*words, *expand([word for word in words if "[" in word])])
    return Names(exact, tuple(word for word in words if re.search(r"[*?]", word)))


def split_list(text: str) -> list[str]:
    """At the commas that are outside brackets."""
    return [word.strip() for word in re.findall(r"(?:\[[^\[\]]*\]|[^,])+", text) if word.strip()]


def expand(words: Iterable[str]) -> list[str]:
    """Slurm's host lists as names. Raises ValueError for anything else, and for more names than any cluster has."""
    names: list[str] = []
    for word in words:
        if NodeSet is None:
            raise ValueError(f"{word!r} needs the Python package ClusterShell beside Ansible: pip install ClusterShell")
        if len(names) + sum(map(_size, split_list(word))) > MOST_NAMES:
            raise ValueError(f"{word!r} makes over {MOST_NAMES:,} names. Write a narrower range, or use *.")
        try:
            if re.search(r"[*?]", word):
                raise NodeSetException
            names += NodeSet(word, resolver=RESOLVER_NOGROUP)
        except NodeSetException:
            raise ValueError(f"{word!r} is not a range of names. Write one as r01n[01-04], with no *.") from None
    return names


def _size(word: str) -> int:
    """At most; without making the names."""
    brackets = (re.findall(r"([0-9]+)(?:\s*-\s*([0-9]+))?", inside) for inside in re.findall(r"\[([^\]]*)", word))
    return math.prod(
        sum(abs(int(end[:99] or start[:99]) - int(start[:99])) + 1 for start, end in each) or 1 for each in brackets
    )


def short_name(name: str) -> str:
    return name.partition(".")[0].lower()


def fold(hosts: Iterable[str]) -> str:
    """r01n01, r01n02 and r01n03 as r01n[01-03]. A name that NodeSet would take for syntax stays as it is."""
    names = sorted(set(hosts), key=natural_order)
    foldable = [name for name in names if NodeSet is not None and _FOLDABLE.fullmatch(name)]
    folded = [str(NodeSet.fromlist(foldable))] if foldable else []
    return ",".join(folded + sorted(set(names) - set(foldable), key=natural_order))


def by_reason(reasons: Mapping[str, str]) -> list[str]:
    """One line for each reason, after the hosts that share it."""
    return [f"{fold(hosts)}: {reason}" for reason, hosts in hosts_by(reasons).items()]


def hosts_by(values: Mapping[str, T]) -> dict[T, list[str]]:
    hosts: dict[T, list[str]] = {}
    for host, value in values.items():
        hosts.setdefault(value, []).append(host)
    return hosts

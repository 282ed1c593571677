"""Host names as operators read them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

from ...module_utils.core.values import natural_order

try:
    from ClusterShell.NodeSet import NodeSet
except ImportError:  # The collection alone does not bring it; the names are then listed in full.
    NodeSet = None

T = TypeVar("T")

# NodeSet refuses a number of over 100 digits.
_FOLDABLE = re.compile(r"(?!.*[0-9]{100})[A-Za-z][A-Za-z0-9_.-]*")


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

"""Host names as operators read them."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..module_utils.core.values import natural_order

try:
    from ClusterShell.NodeSet import NodeSet
except ImportError:  # The collection alone does not bring it; the names are then listed in full.
    NodeSet = None

# NodeSet refuses a number of over 100 digits.
_FOLDABLE = re.compile(r"(?!.*[0-9]{100})[A-Za-z][A-Za-z0-9_.-]*")


def fold(hosts: Iterable[str]) -> str:
    """r01n01, r01n02 and r01n03 as r01n[01-03]. A name that NodeSet would take for syntax stays as it is."""
    names = sorted(set(hosts), key=natural_order)
    foldable = [name for name in names if NodeSet is not None and _FOLDABLE.fullmatch(name)]
    folded = [str(NodeSet.fromlist(foldable))] if foldable else []
    return ",".join(folded + sorted(set(names) - set(foldable), key=natural_order))

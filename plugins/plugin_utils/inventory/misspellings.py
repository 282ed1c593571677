"""Names that look like Railwright's variables, and are not."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

from .roles import role_names, role_variables


def misspellings(names: Iterable[str]) -> dict[str, str]:
    """A warning for each. Only that, since other roles may own variables with these prefixes."""
    roles = role_names()
    known = [name for role in roles for name in role_variables(role)]
    prefixes = tuple(f"{role}_" for role in roles)
    warnings = {}
    for name in sorted(set(names) - set(known)):
        ours = name.startswith(prefixes)
        nearest = difflib.get_close_matches(name, known, n=1, cutoff=0.6 if ours else 0.88)
        if not name.startswith(("_", "ansible_")) and (ours or nearest):
            hint = f" Did you mean {nearest[0]}?" if nearest else ""
            warnings[name] = f"Railwright has no variable {name}, and ignores it.{hint}"
    return warnings

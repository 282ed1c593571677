"""A task's variables as a Site."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..inventory.site import Site


def site_in(variables: Mapping[str, Any], resolve: Callable[[Any], Any]) -> Site:
    return Site(variables, resolve, inventory=variables.get("hostvars"))

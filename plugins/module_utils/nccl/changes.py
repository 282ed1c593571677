"""A changed NCCL variable as a line of a plan."""

from __future__ import annotations

from typing import Optional

from ..core.assessment import Change
from ..core.secrets import HIDDEN, NEW_HIDDEN, is_credential
from .variables import ADAPTIVE_ROUTING, COLLNET, FLEET_WIDE

SITES_VALUE = "(the site's value)"
_FEATURES = {COLLNET: "sharp", ADAPTIVE_ROUTING: "adaptive_routing"}


def key_change(path: str, name: str, before: Optional[str], after: Optional[str], is_the_sites: bool = False) -> Change:
    """`is_the_sites` says that Railwright did not write `before`. A site may keep any variable here, a token too."""
    enables = (_FEATURES[name],) if name in _FEATURES and after not in (None, "0") else ()
    if before is not None and is_the_sites and not name.startswith("NCCL_"):
        before = SITES_VALUE
    elif is_credential(name, before):
        before = HIDDEN
    after = NEW_HIDDEN if is_credential(name, after) else after
    return Change("nccl", f"{path}: {name}", before, after, "jobs", name in FLEET_WIDE, enables)


def variable_of(change: Change) -> str:
    return change.target.rpartition(": ")[2]

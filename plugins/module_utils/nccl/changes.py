"""A changed NCCL variable as a line of a plan."""

from __future__ import annotations

from typing import Optional

from ..core.assessment import Change
from ..core.files import fingerprint
from ..core.secrets import HIDDEN, NEW_HIDDEN, is_credential
from .formats import MOUNT_KEY
from .variables import ADAPTIVE_ROUTING, COLLNET, FLEET_WIDE

SITES_VALUE = "(the site's value)"
_FEATURES = {COLLNET: "sharp", ADAPTIVE_ROUTING: "adaptive_routing"}


def key_change(path: str, name: str, before: Optional[str], after: Optional[str], is_the_sites: bool = False) -> Change:
    """`is_the_sites` says that Railwright did not write `before`. A site may keep any variable here, a token too."""
    enables = (_FEATURES[name],) if name in _FEATURES and after not in (None, "0") else ()
    old, new = hidden(name, before, is_the_sites), NEW_HIDDEN if is_credential(name, after) else after
    mark = None if old == before else fingerprint(before)
    # The mount gives containers every key at once, those that ranks must agree on too.
    fleet_wide = name in FLEET_WIDE or name == MOUNT_KEY
    return Change("nccl", f"{path}: {name}", old, new, "jobs", fleet_wide, enables, fingerprint=mark)


def hidden(name: str, value: Optional[str], is_the_sites: bool) -> Optional[str]:
    if value is not None and is_the_sites and not name.startswith("NCCL_"):
        return SITES_VALUE
    return HIDDEN if is_credential(name, value) else value


def variable_of(change: Change) -> str:
    return change.target.rpartition(": ")[2]

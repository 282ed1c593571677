"""Whether a host still is as its plan says."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils.core.assessment import Change
from .plan import FABRIC_ROLES

# An interrupted change of the fabric, or the failover that it brought, leaves these in states that no plan foresaw.
_DAEMONS = ("OpenSM", "the last change", "sharp_am", "sharp_am.service")


def differences(planned: Sequence[Change], pending: Sequence[Change], *, begun: bool) -> list[str]:
    """One sentence for each field that differs.

    Where this rollout has `begun` on the host, part of the plan may be done, and the rest starts from other values.
    """
    plan = {(change.role, change.target): change for change in planned}
    sentences = []
    for change in pending:
        field, was = f"{change.role} {change.target}", plan.pop((change.role, change.target), None)
        if begun and change.role in FABRIC_ROLES and change.target in _DAEMONS:
            continue
        if was is None:
            sentences.append(f"{field} is {shown(change.before)} and needs a change that the plan does not have")
        elif was.after != change.after:
            sentences.append(f"{field} should now become {shown(change.after)}, but the plan says {shown(was.after)}")
        elif was.before != change.before and not begun:
            sentences.append(f"{field} is now {shown(change.before)}, but the plan saw {shown(was.before)}")
    if not begun:
        sentences += [f"{role} {target} no longer needs the planned change" for role, target in plan]
    return sentences


def shown(value: str | None) -> str:
    return "(none)" if value is None else value or '""'

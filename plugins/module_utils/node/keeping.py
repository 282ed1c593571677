"""What every role that changes a GPU node adds to its own work: its saved settings, and the verdict on an image."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..core.assessment import Assessment
from ..core.host import Host
from . import checks, saved, saved_nccl
from .image import SETTINGS, judge_image
from .root import why_from_image

Assess = Callable[[Mapping[str, Any]], Assessment]
# By role, the option that can leave it with nothing to do, and that option's default.
_SWITCHES = {"acs": ("policy", "audit"), "gpudirect": ("peermem", "auto"), "health": ("state", "disabled")}


def kept(host: Host, role: str, options: Mapping[str, Any], assess: Assess) -> Assessment:
    """The options `saved` and `from_image` follow health_state and health_root. Undeclared, the node decides."""
    sign = why_from_image(host, options.get("from_image"))
    result = assess({**options, "from_image": bool(sign)})
    if sign and (_is_managed(role, options) or _is_left_in_image(host, role, options)):
        result.findings.append(judge_image(host, role, options, sign))
    if role != "health":
        result.extend(_plan_saved(host, role, options, result))
    return result


def _is_managed(role: str, options: Mapping[str, Any]) -> bool:
    """Whether the role has anything to put on the node."""
    variable, default = _SWITCHES.get(role, ("", "auto"))
    return str(options.get(variable) or default).strip().lower() not in ("audit", "disabled")


def _is_left_in_image(host: Host, role: str, options: Mapping[str, Any]) -> bool:
    """Whether the next boot would do what is no longer declared. Every image has the node's own check."""
    in_image = (saved.load_if_whole(host, SETTINGS) or {}).get(role)
    return in_image is not None and _is_managed(role, in_image) and (role != "health" or bool(options.get("state")))


def _plan_saved(host: Host, role: str, options: Mapping[str, Any], own: Assessment) -> Assessment:
    path, is_wanted = saved.path_of(role), options.get("saved")
    if is_wanted is None and not host.path(path).exists():
        return Assessment()
    is_wanted = is_wanted is not False
    values = saved.declared_form(options)
    values = saved_nccl.without_fleet_wide(values) if role == "nccl" else values
    plan = saved.plan(host, role, path, values if is_wanted else None)
    if role == "nccl":
        is_held = bool(options.get("hold_fleet_wide"))
        plan.extend(saved_nccl.plan_record(host, options, own, is_wanted=is_wanted, is_held=is_held))
    if is_wanted and not plan.findings:
        plan.findings.append(checks.SAVED("ok", "The node's own check has the declared settings.", subject=role))
    return plan

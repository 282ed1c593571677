"""What the modules that change a GPU node have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..core.assessment import Assessment
from ..core.errors import HostError
from ..core.host import Host
from ..core.module import converge, describe
from ..core.permit import permit_in
from ..core.steps import WriteFile

if TYPE_CHECKING:
    from ansible.module_utils.basic import AnsibleModule


def converge_role(module: AnsibleModule, role: str, assess: Callable[[Host], Assessment]) -> dict[str, Any]:
    host, params = Host(), module.params
    return converge(
        host,
        lambda: unless_blocked(role, assess(host)),
        check_mode=module.check_mode,
        backup_id=params["backup_id"],
        role=role,
        permit=permit_in(params),
    )


def prepare_role(module: AnsibleModule, role: str, assess: Callable[[Host], Assessment]) -> dict[str, Any]:
    """Write each new file beside the old one, and put nothing in place."""
    host = Host()
    assessment = unless_blocked(role, assess(host))
    for step in assessment.steps if not module.check_mode else ():
        if isinstance(step, WriteFile):
            permit_in(module.params).require(host)
            step.prepare(host)
    return {**describe(assessment), "changed": bool(assessment.steps)}


def as_prepared(host: Host, assessment: Assessment) -> Assessment:
    """Allows only the writes that were prepared, since only those were approved."""
    for step in assessment.steps:
        if isinstance(step, WriteFile) and not step.is_prepared(host):
            raise HostError(f"{step.path} was edited after the rollout prepared its new text, so it was not replaced.")
    return assessment


def unless_blocked(role: str, assessment: Assessment) -> Assessment:
    """A finding that blocks the role fails its module, so that a role used alone does not report success."""
    if reasons := [f"{finding.message} {finding.fix}" for finding in assessment.findings if role in finding.blocks]:
        raise HostError(" ".join(dict.fromkeys(reasons)))
    return assessment

"""What the modules that change a GPU node have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..core.assessment import Assessment
from ..core.errors import HostError
from ..core.host import Host
from ..core.module import converge

if TYPE_CHECKING:
    from ansible.module_utils.basic import AnsibleModule


def converge_role(module: AnsibleModule, role: str, assess: Callable[[Host], Assessment]) -> dict[str, Any]:
    """A finding that blocks the role fails its module, so that a role used alone cannot pass for done."""
    host = Host()

    def assess_or_refuse() -> Assessment:
        assessment = assess(host)
        reasons = [f"{finding.message} {finding.fix}" for finding in assessment.findings if role in finding.blocks]
        if reasons:
            raise HostError(" ".join(dict.fromkeys(reasons)))
        return assessment

    return converge(host, assess_or_refuse, check_mode=module.check_mode, backup_id=module.params["backup_id"])

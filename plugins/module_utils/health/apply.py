"""A node brings itself to the settings in its image, as a rollout's roles would."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..core.assessment import Assessment
from ..core.boot import has_systemd
from ..core.errors import HostError, InputError, RailwrightError
from ..core.findings import Finding
from ..core.host import Host
from ..core.module import converge
from ..core.permit import PATH as PERMIT
from ..core.services import read_process
from ..gpudirect.settings import parse_pairs
from ..node import checks, image, saved, saved_nccl
from ..node.converge import unless_blocked
from ..node.hardware import read_hardware
from ..node.subjects import SUBJECTS


class Applied(NamedTuple):
    changes: list[dict[str, Any]]
    failures: list[Finding]
    kernel_parameters: str


def apply_image(host: Host) -> Applied:
    if (by_role := saved.load(host, image.SETTINGS)) is None:
        raise InputError(f"There is no {image.SETTINGS}: only a node that boots from an image sets itself up.")
    is_booting = has_systemd(host) and _is_booting(host)
    if not is_booting and _has_seen_a_rollout(host):
        raise InputError("A rollout has worked on this node since its boot, and the image could undo its work.")
    changes, failures, facts, digests = [], [], dict[str, Any](), dict[str, Any]()
    for role in (name for name in SUBJECTS if name in by_role):
        try:
            changes += _converge(host, role, by_role[role], facts)["changes"]
            if role == "nccl":
                _require_secrets(host, by_role[role])
            digests[role] = image.digest_of(by_role[role])
        except (RailwrightError, OSError) as error:
            failures.append(checks.IMAGE("fault", str(error), subject=role, fix="Fix this, and reboot the node."))
            digests[role] = None
    if is_booting:  # By hand, it proves nothing of what the image does.
        host.write_text(image.APPLIED, saved.document(digests))
    return Applied(changes, failures, facts.get("acs", {}).get("kernel_parameters", ""))


def _converge(host: Host, role: str, declared: Mapping[str, Any], facts: dict[str, Any]) -> dict[str, Any]:
    options = {**declared, "saved": True, "from_image": True}
    options = saved_nccl.with_secrets_in_place(host, options) if role == "nccl" else options

    def assess() -> Assessment:
        assessment = SUBJECTS[role].read(host, options, read_hardware(host, parse_pairs(options)))
        facts.update(assessment.facts)
        return unless_blocked(role, assessment)

    return converge(host, assess, check_mode=False, role=role)


def _require_secrets(host: Host, declared: Mapping[str, Any]) -> None:
    if names := saved_nccl.missing_secrets(host, declared):
        # The role was not told of them. The node's check must be.
        host.write_text(saved.path_of("nccl"), saved.document(saved_nccl.without_fleet_wide(declared)))
        raise HostError(f"The image's nccl.conf lacks the secret {', '.join(names)}.")


def _is_booting(host: Host) -> bool:
    return host.run(["systemctl", "is-system-running"]).stdout.strip() in ("initializing", "starting")


def _has_seen_a_rollout(host: Host) -> bool:
    """Since the boot. It may have given the node newer settings than the image has."""
    permit, init = host.path(PERMIT), read_process(host, 1)
    return permit.exists() and (init is None or permit.stat().st_mtime > init.started)

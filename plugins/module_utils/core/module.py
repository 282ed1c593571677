"""The part of main() that every module shares."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Optional

from .assessment import Assessment, Change
from .backup import Backup, changing, new_backup_id
from .errors import HostError, RailwrightError
from .files import encode
from .host import Host
from .permit import UNLIMITED, Permit

if TYPE_CHECKING:
    from ansible.module_utils.basic import AnsibleModule


def finish(module: AnsibleModule, work: Callable[[], dict[str, Any]]) -> None:
    """End the module with the work's result, or with its error's message."""
    try:
        result = work()
    except RailwrightError as error:
        module.fail_json(msg=printable(str(error)))
    else:
        module.exit_json(**printable(result))


def describe(assessment: Assessment) -> dict[str, Any]:
    """The return values that all modules have."""
    return {
        "changed": False,
        "findings": [_without_empty_fields(finding) for finding in assessment.findings],
        "changes": [_without_empty_extras(change) for change in assessment.changes],
        "facts": assessment.facts,
    }


def converge(
    host: Host,
    assess: Callable[[], Assessment],
    *,
    check_mode: bool,
    backup_id: Optional[str] = None,
    permit: Permit = UNLIMITED,
    role: Optional[str] = None,
) -> dict[str, Any]:
    """Observe and judge; take the steps; observe and judge again. Check mode leaves out only the last two."""
    before = assess()
    if check_mode or not before.steps:
        return {**describe(before), "changed": bool(before.steps), "diff": [step.diff(host) for step in before.steps]}

    backup = Backup(host, backup_id or new_backup_id(), permit)
    with changing(host):
        before = assess()  # Whoever held the lock may have changed the host.
        backup.require_opened(permit)
        diff = [step.diff(host) for step in before.steps]
        backup.apply(before.steps, role)
        after = assess()
    if after.steps:
        left = ", ".join(change.target for change in after.changes)
        raise HostError(f"Still wrong after the change: {left}. The old values are in {backup.path}.")
    made = describe(before)["changes"]
    return {**describe(after), "changed": bool(before.steps), "changes": made, "diff": diff, "backup_id": backup.id}


def printable(value: Any) -> Any:
    """The same JSON value, with any byte that is not UTF-8 replaced: Ansible refuses a result that has one."""
    if isinstance(value, str):
        return value if value.isascii() else encode(value).decode(errors="replace")
    if isinstance(value, dict):
        return {printable(key): printable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [printable(item) for item in value]
    return value


def _without_empty_extras(change: Change) -> dict[str, Any]:
    return {name: value for name, value in vars(change).items() if value or name not in ("diff", "fingerprint")}


def _without_empty_fields(record: object) -> dict[str, Any]:
    """On a large cluster, empty fields would be most of what the controller keeps in memory."""
    return {name: value for name, value in vars(record).items() if value or value == ""}

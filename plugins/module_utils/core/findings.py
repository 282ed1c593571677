"""What a judge says about one thing on one host, and the checks that say it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Optional

Status = Literal["ok", "drift", "fault", "unknown", "advice"]

# In Finding.blocks: no rollout may start, whatever it would change.
EVERYTHING = "*"
APPLY = "railwright apply"
# Always both roles: sharp_am must run on the master, and needs sharp_enabled in opensm.conf.
APPLY_FABRIC = f"{APPLY} --tags opensm,sharp"


def apply_command(role: str) -> str:
    """Use it as a finding's whole fix only if a plain rollout is enough. Reports count those, and add --limit."""
    return f"{APPLY} --tags {role}"


@dataclass(frozen=True)
class Finding:
    """One verdict. A judge that runs on a host leaves `host` and `rack` for the controller to fill in."""

    check: str
    status: Status
    message: str
    subject: Optional[str] = None
    expected: Optional[str] = None
    actual: Optional[str] = None
    # What the files say, where `actual` is the effective value and the two can differ.
    configured: Optional[str] = None
    fix: Optional[str] = None
    host: Optional[str] = None
    rack: Optional[str] = None
    # The roles or features (see Change.enables) that a rollout must not touch until this is fixed.
    blocks: tuple[str, ...] = ()
    # Found by comparing hosts, so it is judged again when reports are merged.
    fleet: bool = False


@dataclass(frozen=True)
class Check:
    """A public check name with its entry in the manual. Each subject lists its own in `checks.py`."""

    name: str
    meaning: str
    fix: str

    def __call__(
        self,
        status: Status,
        message: str,
        *,
        subject: Optional[str] = None,
        expected: Optional[str] = None,
        actual: Optional[str] = None,
        configured: Optional[str] = None,
        fix: Optional[str] = None,
        host: Optional[str] = None,
        blocks: Iterable[str] = (),
    ) -> Finding:
        """Make a finding. Keep host names out of `message`, so that reports can group hosts by it."""
        return Finding(
            check=self.name,
            status=status,
            message=message,
            subject=subject,
            expected=expected,
            actual=actual,
            configured=configured,
            fix=None if status == "ok" else fix or self.fix,
            host=host,
            blocks=tuple(blocks),
        )


def with_blockers_named(findings: list[Finding], role: str) -> list[Finding]:
    """While a finding blocks `role`, a rollout alone fixes nothing. Say in each such fix what must be fixed first."""
    blockers = " and ".join(sorted({each.check for each in findings if {role, EVERYTHING} & set(each.blocks)}))
    return [
        replace(each, fix=f"Fix the {blockers} problem on this host first, then run: {each.fix}")
        if blockers and (each.fix or "").startswith(APPLY)
        else each
        for each in findings
    ]

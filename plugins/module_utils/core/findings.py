"""What a judge says about one thing on one host, and the checks that say it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Optional

Status = Literal["ok", "drift", "fault", "unknown", "advice"]

# In Finding.blocks: no rollout may start, whatever it would change.
EVERYTHING = "*"
APPLY = "railwright apply"
# The two go together: sharp_am follows the master, and needs a key of OpenSM's.
APPLY_FABRIC = f"{APPLY} --tags opensm,sharp"


def apply_command(role: str) -> str:
    """As a finding's whole fix, this says that a rollout is enough. Reports add the hosts, as --limit."""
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
    # The roles or features (see Change.enables) that a rollout must not touch while this stands.
    blocks: tuple[str, ...] = ()
    # Found by comparing hosts, so merging reports judges it anew.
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
        """Make a finding. Keep host names out of `message`, so that alike hosts fold into one entry."""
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

"""A rollout's permission to write to one host. It stops a module that arrives late, over a frozen SSH link."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Optional

from .errors import HostError, InputError
from .host import STATE_DIRECTORY, Host

PATH = f"{STATE_DIRECTORY}/permit"
PERMIT_SPEC: dict[str, dict[str, Any]] = {"permit": {"type": "dict"}}


@dataclass(frozen=True)
class Permit:
    """The default, for a module that is run outside a rollout, allows everything."""

    # The stage that it is for. Once a later one has begun on the host, this one may no longer write.
    stage: Optional[str] = None
    # By the host's own clock.
    not_after: Optional[float] = None

    def require_time(self) -> None:
        if self.not_after is not None and time.time() > self.not_after:
            raise HostError("The change reached this host after its time limit or its window, and was not made.")

    def require(self, host: Host) -> None:
        self.require_time()
        if self.stage is not None and host.read_text(PATH) != self.stage:
            raise HostError("Another run has begun here, or the host was reinstalled, so the change was not made.")


UNLIMITED = Permit()


def permit_in(params: Mapping[str, Any]) -> Permit:
    given = params["permit"] or {}
    try:
        return Permit(given.get("stage"), float(given["not_after"])) if given else UNLIMITED
    except (KeyError, TypeError, ValueError):
        raise InputError("permit is set by a rollout. Leave it out.") from None


def begin_stage(host: Host, stage: str) -> None:
    host.write_text(PATH, stage)


def clock() -> float:
    return time.time()

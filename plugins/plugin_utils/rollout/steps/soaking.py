"""A stage runs jobs for a while, and is judged again."""

from __future__ import annotations

import time
from datetime import datetime

from ...inventory.hostnames import by_reason, hosts_by
from ..context import Rollout, Stop
from ..windows.schedule import spoken
from .judging import unchecked, verdict_on


def wait(rollout: Rollout) -> None:
    """A soak that an earlier run began counts from when its nodes were resumed."""
    left, resumed = float(rollout.settings.soak), [rollout.progress.of(host) for host in rollout.stage.hosts]
    if rollout.stage.phase == "soak" and all(host.service == "resumed" for host in resumed):
        since = max(datetime.fromisoformat(str(host.resumed_at)).timestamp() for host in resumed)
        left = min(left, max(0, since + 1 + left - time.time()))
    rollout.say(f"in service, soaking for {spoken(left)}")
    time.sleep(left)


def judge_soak(rollout: Rollout) -> str:
    """Jobs may be running there by now, so a rack that goes wrong here is drained, and undone only by a person."""
    verdict, name = verdict_on(rollout, rollout.read_stage(), {}), rollout.stage.name
    if verdict.failed:
        rollout.hold({host: f"failed after its soak: {why}" for host, why in verdict.failed.items()})
        raise Stop(
            "failed", f"{name} failed after its soak. `railwright rollback` undoes it.", *by_reason(verdict.failed)
        )
    if verdict.unknown:
        raise Stop("paused", f"{name} could not be judged after its soak.", *by_reason(verdict.unknown))
    exempt = unchecked(rollout)
    for is_unchecked, hosts in hosts_by({host: host in exempt for host in rollout.stage.hosts}).items():
        rollout.record_hosts("soaked", hosts, unchecked=is_unchecked)
    rollout.say("passed after its soak")
    return "still right"

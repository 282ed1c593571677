"""Tells a webhook that a rollout has started, paused, failed or ended."""

from __future__ import annotations

import json

from ...reports.report import timestamp
from ..context import Rollout
from ..store.provenance import operator

TIMEOUT = 10


def notify(rollout: Rollout, event: str, message: str) -> None:
    if not rollout.settings.webhook_url:
        return
    from ansible.module_utils.urls import open_url

    kind = "admission" if rollout.is_admitting else "rollout"
    body = {
        "schema": 1,
        "kind": "notice",
        "event": event,
        "rollout": rollout.state.rollout_id,
        "mode": rollout.state.mode,
        "who": operator(),
        "time": timestamp(),
        "text": f"Railwright {kind} {rollout.state.rollout_id} {event}: {message}",
    }
    try:
        open_url(
            rollout.settings.webhook_url,
            data=json.dumps(body),
            headers={"Content-Type": "application/json"},
            timeout=TIMEOUT,
            follow_redirects="none",
        ).close()
    except Exception as error:  # noqa: BLE001  (whatever a webhook does, the rollout goes on)
        # The error's own text may quote the address, which is a secret.
        cause = getattr(error, "code", None) or type(getattr(error, "reason", error)).__name__
        rollout.task.warn(f"The webhook did not accept the {event!r} notice ({cause}). Check rollout_webhook_url.")

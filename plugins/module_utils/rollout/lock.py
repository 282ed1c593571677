"""The file that says which rollout holds the fabric."""

from __future__ import annotations

import json
from typing import Any, Optional

from ..core.files import exclusively
from ..core.host import STATE_DIRECTORY, Host

LOCK_FILE = f"{STATE_DIRECTORY}/rollout-lock.json"
Holder = dict[str, Any]


def holder_of(host: Host) -> Optional[Holder]:
    text = host.read_text(LOCK_FILE)
    if text is None:
        return None
    try:
        holder: Holder = json.loads(text)["holder"]
        return {**holder, "id": str(holder["id"])}
    except (ValueError, KeyError, TypeError):
        # Still a lock: it may be someone's. This name lets a person release it.
        return {"id": "damaged", "who": f"someone unknown ({LOCK_FILE} is damaged)", "since": "an unknown time"}


def set_holder(host: Host, new: Optional[Holder], expected: tuple[Optional[str], ...], check_mode: bool) -> bool:
    """Replace the holder, in one step, only if its id is among those expected. None stands for nobody."""
    with exclusively(host.path("/run/railwright/rollout-lock.lock")):
        current = holder_of(host)
        if (current and current["id"]) not in expected or current == new:
            return False
        if check_mode:
            return True
        if new is None:
            host.remove(LOCK_FILE)
        else:
            host.write_text(LOCK_FILE, json.dumps({"schema": 1, "kind": "lock", "holder": new}) + "\n")
        return True

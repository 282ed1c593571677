"""The transition table of a stage. Nothing else decides what comes next.

Each state is a file in the rollout role, whose last task is the step of the same name. The step looks at what the
tasks before it have done, and returns an event.
"""

from __future__ import annotations

from ..bridge.run_state import RunState

IDLE, STOP = "idle", "stop"
STOPPED = "stopped"

# In the order of the role's stage.yml. A transition only ever leads down the table, or back to idle.
TRANSITIONS: dict[str, dict[str, str]] = {
    IDLE: {"stage begins": "admit"},
    "admit": {"nodes to empty": "drain", "jobs go on": "approve", "soak left": "release"},
    "drain": {"drained": "approve"},
    "approve": {"to change": "change", "to switch": "prepare", "to switch back": "hold", "to undo": "restore"},
    "change": {"passed": "release", "to benchmark": "benchmark", "failed": "restore"},
    "benchmark": {"passed": "release", "failed": "restore"},
    "prepare": {"prepared": "hold"},
    "hold": {"to switch": "switch", "to undo": "restore"},
    "switch": {"passed": "release", "failed": "restore"},
    "restore": {"confirmed": "release"},
    "release": {"resumed": IDLE, "to soak": "soak"},
    "soak": {"still right": IDLE},
    STOP: {},
}


def advance(state: RunState, event: str) -> None:
    """Any state can be `STOPPED`. The playbook then resumes what it can, writes the journal and releases the lock."""
    state.next = STOP if event == STOPPED else TRANSITIONS[state.next][event]


def diagram() -> str:
    """The table in Mermaid's language, for the manual."""
    edges = [f"    {state} --> {to}: {event}" for state, events in TRANSITIONS.items() for event, to in events.items()]
    return "\n".join(["stateDiagram-v2", *edges])

"""What plan, apply, rollback, status and windows share."""

import json
import sys
from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from typing import Annotated, Any, NoReturn

import typer

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils import records
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.run_state import Outcome, Status
from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import visible
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import SCHEMA, ExitCode
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.planning.text import plan_lines
from railwright.runner.jobs import Draft, Ending


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="The form of the result.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before going ahead.")]
WaitOption = Annotated[
    bool, typer.Option("--wait", help="Sleep until the next window, or until jobs or another rollout end, and go on.")
]
OverrideOption = Annotated[
    str | None,
    typer.Option("--override-window", metavar="REASON", help="In an emergency, ignore windows and freezes. Recorded."),
]

EXIT_CODES: dict[Status, ExitCode] = {
    "done": ExitCode.OK,
    "failed": ExitCode.FAILED,
    "refused": ExitCode.BAD_INPUT,
    "blocked": ExitCode.FOUND,
    "unknown": ExitCode.UNKNOWN,
    "paused": ExitCode.PAUSED,
}


def show(kind: str, facts: dict[str, Any], lines: Iterable[str], format: Format) -> None:
    if format is Format.JSON:
        print(json.dumps({"schema": SCHEMA, "kind": kind, "facts": facts, "findings": []}, indent=1))
    else:
        print("\n".join(visible(line) for text in lines for line in text.split("\n")))


def end(kind: str, ending: Ending, format: Format) -> NoReturn:
    outcome = ending.outcome
    title = "" if outcome.status == "done" else f"{outcome.status.capitalize()}: "
    show(kind, {"rollout": ending.rollout, **records.dump(outcome)}, [title + outcome.message], format)
    raise typer.Exit(EXIT_CODES[outcome.status])


def propose(kind: str, draft: Draft, *, yes: bool, wait: bool, format: Format) -> None:
    """Show a plan, and return only if it is to be carried out."""
    print("\n".join(plan_lines(draft.plan)), end="\n\n", file=sys.stderr if format is Format.JSON else None, flush=True)
    outcome = _reason_to_end(draft, wait=wait)
    if outcome is None and not yes and not _agreed():
        outcome = Outcome("paused", "nothing was changed, as you asked.")
    if outcome:
        end(kind, Ending(replace(outcome, message=f"{outcome.message}\n{draft.left_nodes}".strip())), format)


def _reason_to_end(draft: Draft, *, wait: bool) -> Outcome | None:
    if draft.plan.blockers:
        return Outcome("blocked", "nothing was changed. Fix what blocks the plan, above.")
    # A rollout may be entered even so, to put back the nodes that it can or to reserve them.
    if draft.obstacle and not (
        draft.obstacle.status == "paused" and (draft.is_entered_early or (wait and draft.obstacle.passing))
    ):
        return draft.obstacle
    if draft.plan.stages or draft.is_entered_early:
        return None
    return Outcome("paused" if draft.has_abandoned_nodes else "done", "Nothing was changed.")


def _agreed() -> bool:
    print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer:
        raise InputError("Nothing was changed: there is no terminal to ask on. Add --yes to go ahead without asking.")
    return answer.strip().lower() in ("y", "yes")

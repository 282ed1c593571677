"""railwright status"""

import json
import string
from typing import Annotated, Any

import typer

from ansible_collections.railwright.fabric.plugins.plugin_utils import records
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge import requests
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.hostnames import by_reason, fold
from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import shortened, table
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import ExitCode
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.store.journal import BEGINNINGS, Journal
from railwright.cli.common import with_ansible_options
from railwright.cli.rolling import Format, FormatOption, show
from railwright.runner.jobs import run_watched
from railwright.runner.options import AnsibleOptions

_EXIT_CODES = {"failed": ExitCode.FAILED, "paused": ExitCode.PAUSED, "interrupted": ExitCode.PAUSED}


@with_ansible_options
def status(
    ansible: AnsibleOptions,
    rollout: Annotated[str | None, typer.Argument(help="Its id, or its number. Default: the latest.")] = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Show a rollout's journal, and who holds the fabric. Exits 1 if it failed, 5 if it is paused or interrupted.

    Example: railwright status -i inventory
    """
    run = run_watched("status", ansible, requests.show_rollout(rollout))
    facts, left = json.loads(run.result("railwright_status")), run.result("railwright_left_nodes")
    journal = records.load(Journal, facts["journal"]) if facts["journal"] else None
    facts["state"] = state = journal and _state(journal, facts["locks"])
    lines = _journal_lines(journal, facts) if journal else ["No rollout is recorded."]
    show("status", facts, [*lines, *left["lines"], *lock_lines(facts["locks"])], format)
    raise typer.Exit(_EXIT_CODES.get(state or "", ExitCode.PAUSED if left["is_abandoned"] else ExitCode.OK))


def lock_lines(locks: dict[str, Any]) -> list[str]:
    return [f"Lock on {line}" for line in by_reason({host: _lock_text(lock) for host, lock in locks.items()})]


def _lock_text(lock: dict[str, Any]) -> str:
    if "error" in lock:
        return f"unknown. {lock['error']}"
    if not (holder := lock["holder"]):
        return "free."
    ended = " That run has ended; the next one from this controller takes over." if holder["dead"] else ""
    return f"held by {holder['id']}, started by {holder.get('who')} at {holder.get('since')}.{ended}"


def _state(journal: Journal, locks: dict[str, Any]) -> str:
    """A killed run cannot write that it has stopped, but its lock shows it."""
    read = [lock["holder"] for lock in locks.values() if "error" not in lock]
    nobody = bool(read) and all(holder is None or holder["dead"] for holder in read)
    return "interrupted" if nobody and journal.state in ("running", "rolling back") else journal.state


def _journal_lines(journal: Journal, facts: dict[str, Any]) -> list[str]:
    rows = []
    for entry in journal.entries:
        # Who and which plan stand where a run begins.
        source = f" from commit {entry.commit[:12]}{entry.commit.lstrip(string.hexdigits)}" if entry.commit else ""
        begins = f"by {entry.who}{source}, " if entry.event in BEGINNINGS else ""
        detail = shortened(entry.detail.replace("\n", " "), 200)
        rows.append([entry.time, entry.stage or "", entry.event, f"{fold(entry.hosts)} {begins}{detail}".strip()])
    lines = [f"Rollout {journal.id}: {facts['state']}", "", *table(rows), ""]
    if others := [name for name in facts["rollouts"] if name != journal.id]:
        lines.append(f"Other rollouts: {', '.join(others[-5:])}")
    return lines

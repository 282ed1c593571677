"""One module's result in a few lines, for ansible-playbook -v."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ...module_utils.core.assessment import Change
from ...module_utils.core.findings import Finding
from ..plaintext import counted, first_few, shortened, shown, visible
from .summary import finding_sections


def brief_lines(title: str, changes: Sequence[Change], findings: Sequence[Finding]) -> list[str]:
    """Alike changes and findings are folded, and passes only counted."""
    moves: dict[tuple[str | None, str | None], list[str]] = defaultdict(list)
    for change in changes:
        moves[change.before, change.after].append(change.target)
    lines = [
        f"CHANGE {first_few(targets, 2)}: {shortened(shown(before), 100)} -> {shortened(shown(after), 100)}"
        for (before, after), targets in moves.items()
    ]
    lines += [line for section in finding_sections(findings) for line in section]
    passed = {each.check for each in findings} - {each.check for each in findings if each.status != "ok"}
    heading = f"{title}: {counted(len(changes), 'change')}, {counted(len(passed), 'check')} passed. -vvv shows all."
    return [visible(line) for line in (heading, *(f"  {line}" for line in lines))]

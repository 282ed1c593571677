"""Backups from the first release hold only a file's old text. The plan that they were made under tells the rest."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Optional

from ..core.backup import Undo
from ..core.host import STATE_DIRECTORY, Host
from ..core.keyed import Syntax
from ..core.secrets import NEW_HIDDEN
from ..core.steps import RevertFile, RunCommand, Step, WriteFile
from ..nccl.document import SYNTAXES
from ..nccl.formats import DOCKER, PROFILE
from ..opensm import undoable

# By the target of each change in a plan, the value that it was to get.
Planned = Mapping[str, Optional[str]]


def upgraded(host: Host, name: str, log: Sequence[Undo], planned: Planned) -> list[Undo]:
    return [Undo(role, _revert(host, name, step, planned) if type(step) is WriteFile else step) for role, step in log]


def first_releases_role(step: Step) -> str:
    """Its backups of a node name no role. It had these three, and their files and commands tell them apart."""
    if isinstance(step, WriteFile):
        return "nccl" if step.syntax or "nccl" in step.path else "gpudirect" if "gpudirect" in step.path else "acs"
    return "gpudirect" if isinstance(step, RunCommand) and "modprobe" in step.argv else "acs"


def _revert(host: Host, name: str, step: WriteFile, planned: Planned) -> RevertFile:
    now = host.read_text(step.path) or ""
    syntax, keys = _own_keys(host, name, step.path, now, planned)
    if syntax is None:
        summary = re.search(r"\(([0-9a-f]{12})\)$", planned.get(step.path) or "")
        return RevertFile(**vars(step), written=summary[1] if summary else None)
    values, old_values = syntax.values(now), syntax.values(step.text or "")
    # A plan shows no secret, and no key of the site's that Railwright took over with its value as it was.
    keys = {key: values.get(key) if value == NEW_HIDDEN else value for key, value in keys.items()}
    adopted = {key: value for key, value in syntax.edited_keys(step.text, now).items() if value == old_values.get(key)}
    return RevertFile(**{**vars(step), "syntax": syntax.name}, keys={**adopted, **keys})


def _own_keys(host: Host, name: str, path: str, now: str, planned: Planned) -> tuple[Optional[Syntax], Planned]:
    if name.endswith((undoable.OPENSM_SUFFIX, undoable.SECRETS_SUFFIX, undoable.SHARP_SUFFIX)):
        is_config = not path.startswith(STATE_DIRECTORY) and path not in planned
        return undoable.SYNTAX if is_config else None, planned
    in_file = {
        (file, key): value
        for target, value in planned.items()
        for file, _, key in [target.rpartition(": ")]
        if file and host.resolved(file) == host.resolved(path)
    }
    if not in_file:
        return SYNTAXES.get(path), {}
    by_look = PROFILE if re.search(r"(?m)^export ", now) else DOCKER
    syntax = SYNTAXES.get(next(iter(in_file))[0]) or SYNTAXES[by_look.default_path]
    return syntax, {key: value for (_, key), value in in_file.items()}

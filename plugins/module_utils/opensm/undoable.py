"""Backup names on a subnet manager, and config file writes whose undo reverts only Railwright's keys."""

from __future__ import annotations

from ..core.keyed import Syntax
from ..core.steps import WriteFile
from . import conf

OPENSM_SUFFIX, SECRETS_SUFFIX, SHARP_SUFFIX = ".opensm", ".opensm-secrets", ".sharp"
SYNTAX = Syntax("opensm.conf", lambda line: next((entry.key for entry in conf.entries(line)), None), conf.parse)


def backup_name(backup_id: str, shared_secrets: bool = False) -> str:
    """The suffix separates it from the backups that other roles make on this host under the same id."""
    return backup_id + (SECRETS_SUFFIX if shared_secrets else OPENSM_SUFFIX)


def write_config(path: str, text: str) -> WriteFile:
    return WriteFile(path, text, conf.mode_for(text), syntax=SYNTAX.name)

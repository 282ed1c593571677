"""From the values of --window to rollout_windows."""

import re
from collections.abc import Sequence
from typing import Any

import yaml

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.windows.syntax import parse_windows
from railwright.inspection.yaml_input import parse_yaml

_FORMS = (
    "Give a cron line or a start, then a duration and a time zone, "
    "as in '0 2 * * SAT 4h Europe/Berlin' or '2027-03-01 22:00 4h UTC'."
)
_CRON_FIELDS = 5


def window_entries(given: Sequence[str]) -> list[dict[str, Any]]:
    """Each as an inventory has it, and checked by the rollout's own parser. An empty list stands for `always`."""
    if any(text.strip().lower() == "always" for text in given):
        if len(given) > 1:
            raise InputError("--window always allows changes at any time, so give no other --window with it.")
        return []
    entries = []
    for text in given:
        try:
            entries.append(_entry(text.strip()))
            parse_windows(entries[-1])
        except (ValueError, InputError) as error:
            raise InputError(f"--window {text!r}: {str(error).removeprefix('entry 1: ')}") from None
    return entries


def _entry(text: str) -> dict[str, Any]:
    if text.startswith("{"):
        # As text, or YAML would make a date of a start that has no quotes.
        entry: dict[str, Any] = parse_yaml(text, yaml.BaseLoader)
        return entry
    words = text.split()
    is_date = bool(re.match(r"[0-9]{4}-", text))
    if len(words) - 2 not in ((1, 2) if is_date else (_CRON_FIELDS,)):
        raise ValueError(_FORMS)
    return {"start" if is_date else "cron": " ".join(words[:-2]), "duration": words[-2], "timezone": words[-1]}

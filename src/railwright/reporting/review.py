"""What --waivers and --since do to a report."""

from __future__ import annotations

import sys
from datetime import UTC, datetime
from pathlib import Path

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import visible
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report

from .comparing import compared
from .document import read_report
from .waivers import read_waivers, waive


def review(report: Report, since: Path | None, waivers: Path | None) -> Report:
    if waivers is not None:
        report = waive(report, read_waivers(waivers), datetime.now(UTC).date())
    if since is None:
        return report
    try:
        return compared(report, read_report(str(since)))
    except InputError as error:
        # A timer's first run has no earlier result, and that must not cost it this one.
        print(f"Warning: nothing to compare with. {visible(str(error))}", file=sys.stderr)
        return report

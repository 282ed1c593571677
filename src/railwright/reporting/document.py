"""A report as the JSON document that report.schema.json describes."""

from __future__ import annotations

import json

from ansible_collections.railwright.fabric.plugins.plugin_utils.records import dump
from ansible_collections.railwright.fabric.plugins.plugin_utils.report import Report


def render(report: Report) -> str:
    return json.dumps(dump(report), indent=1) + "\n"

"""A report that the first release wrote on the lab."""

import json
from pathlib import Path

import pytest

from railwright.cli.output import Format, render
from railwright.reporting.comparing import compared
from railwright.reporting.document import read_report

SAVED = Path(__file__).parents[2] / "fixtures/format-1/lab/report.json"


def test_it_opens_whole():
    stored, report = json.loads(SAVED.read_text()), read_report(str(SAVED))
    assert json.loads(render(report, Format.JSON))["findings"] == stored["findings"]
    assert stored["facts"].items() <= report.facts.items()
    assert compared(report, report).facts["since"]["new"] == []


@pytest.mark.parametrize("form", Format)
def test_it_is_shown_in_every_format(form):
    assert "topology.balance" in render(read_report(str(SAVED)), form)

import dataclasses
import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from typer.testing import CliRunner

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Finding
from ansible_collections.railwright.fabric.plugins.plugin_utils.plaintext import visible
from railwright.cli import app, main
from railwright.cli.output import Format, emit, render
from railwright.inspection.judging import inspect_files
from railwright.reporting.catalogue import all_checks
from railwright.reporting.comparing import compared
from tests.unit.reporting.reports import HOSTILE, drift, finding, hostile, nodes

ROOT = Path(__file__).parents[3]
SCHEMA = json.loads((ROOT / "docs" / "report.schema.json").read_text())
ALERTS = ROOT / "examples" / "prometheus" / "alerts.yml"
MIXED = drift([finding(host, status) for host, status in zip(nodes(5), SCHEMA["$defs"]["status"]["enum"], strict=True)])


def series(report):
    return dict(line.rsplit(" ", 1) for line in render(report, Format.PROMETHEUS).splitlines() if line[0] != "#")


def test_the_schema_has_every_field_and_admits_every_check():
    jsonschema.validate(json.loads(render(compared(MIXED, drift([finding("r01n01", "drift")])), Format.JSON)), SCHEMA)
    described = SCHEMA["$defs"]["findings"]["items"]
    assert set(described["required"]) == {field.name for field in dataclasses.fields(Finding)}
    assert [name for name in all_checks() if not re.match(described["properties"]["check"]["pattern"], name)] == []


@pytest.mark.slow
def test_every_real_sample_matches_the_schema_and_has_a_page(samples):
    kinds = set()
    for path in sorted(path for path in samples.rglob("*") if path.is_file()):
        try:
            report = inspect_files([str(path)], None, {})
        except InputError:
            continue
        jsonschema.Draft202012Validator(SCHEMA).validate(json.loads(render(report, Format.JSON)))
        assert {finding.check for finding in report.findings} <= set(all_checks()), path
        assert "Left out:" not in render(report, Format.HTML), path
        kinds.add(report.kind)
    assert {"topology", "lspci", "opensm-conf", "nccl-run"} <= kinds


def test_junit_fails_on_findings_and_errs_on_unknowns():
    root = ElementTree.fromstring(render(MIXED, Format.JUNIT))
    assert [[child.tag for child in case] for case in root.iter("testcase")] == [
        [],
        ["failure"],
        ["failure"],
        ["error"],
        ["skipped"],
    ]
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["5", "2", "1"]
    assert "Fix: railwright apply --limit r01n02 --tags acs" in root.find(".//failure").text


def test_prometheus_has_the_time_the_verdict_and_the_counts():
    assert {
        'railwright_last_run_timestamp_seconds{kind="drift"}': "1798797600",
        'railwright_exit_code{kind="drift"}': "3",
        'railwright_findings{kind="drift",check="acs.effective",status="fault"}': "1",
        'railwright_hosts{kind="drift",rack="r01",status="unknown"}': "1",
    }.items() <= series(MIXED).items()


def test_a_bad_day_has_the_same_series_as_a_good_one():
    bad = drift([finding(host, "fault", subject=str(n), message=host) for host in nodes(16) for n in range(9)])
    assert series(bad).keys() == series(drift([finding(host) for host in nodes(16)])).keys()


def test_the_alerts_use_only_metrics_that_are_written():
    assert set(re.findall(r"railwright_\w+", ALERTS.read_text())) <= {name.partition("{")[0] for name in series(MIXED)}


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on PATH")
def test_promtool_accepts_the_metrics_and_the_alerts():
    subprocess.run(["promtool", "check", "rules", ALERTS], check=True)
    for report in [MIXED, *map(hostile, HOSTILE)]:
        subprocess.run(["promtool", "check", "metrics"], input=render(report, Format.PROMETHEUS).encode(), check=True)


@pytest.mark.parametrize("text", HOSTILE, ids=ascii)
def test_hostile_text_stays_text(text, capsys):
    report = hostile(text)
    assert json.loads(render(report, Format.JSON))["findings"][0]["message"] == text
    assert ElementTree.fromstring(render(report, Format.JUNIT).encode()).find(".//failure").get("message") == visible(
        text
    )
    label = re.search(r'rack=("(?:[^"\\\n]|\\.)*"),status', render(report, Format.PROMETHEUS))[1]
    assert json.loads(label) == visible(text)
    page = render(report, Format.HTML).encode()
    assert (page.count(b"<script"), page.count(b"<img")) == (1, 0)
    emit(report, None, None)
    printed = capsys.readouterr().out
    assert f"actual {visible(text)}\n" in printed
    assert all(line.isprintable() and not line.startswith("All is well") for line in printed.split("\n"))


@pytest.mark.parametrize(("setting", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_it_declines(monkeypatch, capsys, setting, coloured):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": "", **setting}.items():
        monkeypatch.setenv(name, value)
    emit(MIXED, None, None)
    assert ("\x1b[" in capsys.readouterr().out) == coloured


def test_an_ascii_terminal_gets_other_letters_spelt_out(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    emit(drift([finding("r01n01", "fault", message="Caf\u00e9")]), None, None)
    assert rb"Caf\xe9" in sys.stdout.buffer.getvalue()


def test_the_report_command_writes_by_suffix_and_exits_with_the_verdict(tmp_path):
    (tmp_path / "a.json").write_text(render(MIXED, Format.JSON))
    result = CliRunner().invoke(app, ["report", str(tmp_path / "a.json"), "-o", str(tmp_path / "a.prom")])
    assert result.exit_code == 3
    assert "1 problem on" in result.stdout
    assert (tmp_path / "a.prom").read_text().startswith(render(MIXED, Format.PROMETHEUS) + "# HELP railwright_feature ")


def test_an_error_cannot_move_the_cursor(tmp_path, monkeypatch, capsys):
    (tmp_path / "waivers.yml").write_text('- "\\e[2J": x\n')
    monkeypatch.setattr(sys, "argv", ["railwright", "report", "a.json", "--waivers", str(tmp_path / "waivers.yml")])
    with pytest.raises(SystemExit, match="2"):
        main()
    assert r"\x1b[2J is not a key" in capsys.readouterr().err


def test_a_closed_standard_input_is_an_empty_one(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["railwright", "report", "-"])
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(SystemExit, match="2"):
        main()
    assert "It is empty" in capsys.readouterr().err


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(_descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "a.prom").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        emit(MIXED, None, tmp_path / "a.prom")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        emit(MIXED, Format.JUNIT, tmp_path / "pipe")
        assert reader.read() == render(MIXED, Format.JUNIT)

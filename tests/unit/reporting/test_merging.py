import contextlib
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import ExitCode, Report
from railwright.cli.output import Format, render
from railwright.reporting import document, merging
from railwright.reporting.merging import merge, merge_files
from tests.unit.reporting.reports import drift, finding, nodes

ALL = nodes(4)
LATER = "2027-01-01T11:00:00Z"


def part(hosts, status="ok", **fields):
    return drift([finding(host, status) for host in hosts], inventory=ALL, **fields)


def problems(report):
    return [(each.check, each.status, each.host) for each in report.findings if each.status != "ok"]


def test_hosts_are_compared_across_slices_and_not_within_them(monkeypatch):
    monkeypatch.setattr(
        merging, "judge_fleet", lambda hosts: [finding(None, "fault", "x.mixed", actual=" ".join(hosts))]
    )
    first = part(ALL[:2])
    first.findings.append(finding(None, "ok", "x.mixed", fleet=True))
    merged = merge({"b": part(ALL[2:]), "a": first})
    assert [each.actual for each in merged.findings if each.check == "x.mixed"] == [" ".join(ALL)]


def test_a_missing_slice_is_unknown_until_it_is_merged_in():
    half = merge({"a": part(ALL[:2])})
    assert problems(half) == [("report.coverage", "unknown", host) for host in ALL[2:]]
    assert merge({"a": part(ALL[:2])}, partial=True).exit_code == ExitCode.OK
    assert merge({"half": half, "b": part(ALL[2:])}).exit_code == ExitCode.OK


def test_slices_that_know_only_their_own_hosts_are_counted():
    first, second = (drift([finding(host)]) for host in ALL[:2])
    assert merge({"a": first, "b": second}, slices=2).exit_code == ExitCode.OK
    assert merge({"a": first, "a copy": first}, slices=2).exit_code == ExitCode.UNKNOWN


def test_a_missing_slice_stays_missing_when_the_merged_result_is_read_again():
    first, second = (drift([finding(host)]) for host in ALL[:2])
    short = merge({"a": first}, slices=2)
    assert problems(merge({"short": short})) == [("report.coverage", "unknown", None)]
    assert merge({"short": short}, partial=True).exit_code == ExitCode.OK
    assert merge({"short": short, "b": second}).exit_code == ExitCode.OK


def test_reading_part_of_a_slice_again_is_no_further_slice():
    whole = drift([finding(host) for host in ALL[:2]])
    again = drift([finding(ALL[0])], created=LATER)
    merged = merge({"a": whole, "again": again}, slices=2)
    assert (merged.exit_code, merged.facts["slices"]) == (ExitCode.UNKNOWN, 1)


def test_the_newer_reading_of_a_host_wins_and_the_whole_is_as_old_as_its_oldest_part():
    old = part(ALL, "drift")
    merged = merge({"new": part(ALL[:3], created=LATER), "old": old})
    assert problems(merged) == [("acs.effective", "drift", ALL[3])]
    assert merged.created == old.created


def test_reading_a_node_again_does_not_hide_its_bad_cable():
    old = part(ALL)
    old.findings.append(finding(ALL[0], "fault", "topology.link"))
    assert problems(merge({"old": old, "new": part(ALL[:1], created=LATER)})) == [("topology.link", "fault", ALL[0])]


def test_other_kinds_keep_their_facts_and_their_verdict():
    benchmark = Report(kind="validate", facts={"simulated": True}, findings=[finding(None, "fault", "validate.slow")])
    merged = merge({"drift.json": part(ALL), "validate.json": benchmark})
    assert merged.facts["files"] == [{"name": "validate.json", "kind": "validate", "facts": {"simulated": True}}]
    assert merged.exit_code == ExitCode.FOUND
    again = merge({"merged.json": merged, "newer.json": part(ALL[:1], created=LATER)})
    assert again.facts["files"] == merged.facts["files"]


def test_a_result_without_findings_is_no_pass():
    assert merge({"a": Report(kind="validate")}).exit_code == ExitCode.UNKNOWN
    assert merge({"a": part(ALL), "b": Report(kind="validate")}).exit_code == ExitCode.UNKNOWN
    assert merge({"a": drift([])}).exit_code == ExitCode.UNKNOWN
    assert merge({"a": part(ALL), "a slice with no host": drift([])}).exit_code == ExitCode.OK


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda text: text[:-40], "cut off"),
        (lambda text: "", "empty"),
        (lambda text: "Rack  acs\n", "not a Railwright result"),
        (lambda text: text + text, "more than one"),
        (lambda text: text.replace('"schema": 1', '"schema": 2'), "schema 2"),
        (lambda text: text.replace('"ok"', '"fine"'), "status cannot be 'fine'"),
        (lambda text: text.replace("2027-01-01T", "yesterday"), "damaged"),
        (lambda text: text.replace('"created"', '"made"'), "not a Railwright result"),
        (lambda text: text.replace('"deep"', '"waived": [{}], "deep"'), "damaged"),
        (lambda text: text.replace('"deep"', f'"x": {"[" * 500}{"]" * 500}, "deep"'), "nests over"),
        (lambda text: '{"schema": 1, "kind": "apply", "facts": {"status": "failed"}, "findings": []}', "of drift"),
    ],
)
def test_a_damaged_file_is_refused_alone_and_unknown_among_others(tmp_path, damage, reason):
    good, bad = tmp_path / "good.json", tmp_path / "bad.json"
    good.write_text(document.render(part(ALL)))
    bad.write_text(damage(good.read_text()))
    with pytest.raises(InputError, match=reason):
        merge_files([str(bad)])
    assert problems(merge_files([str(good), str(bad)])) == [("report.readable", "unknown", None)]


def test_a_result_survives_powershell_and_a_line_above_it(tmp_path):
    report = part(ALL, "drift")
    (tmp_path / "a.json").write_text("PS> railwright drift\n" + document.render(report), "utf-16", newline="\r\n")
    assert document.read_report(str(tmp_path / "a.json")) == report


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["new", "name", "a"]), inner),
    max_leaves=4,
)
FACTS = st.sampled_from(["hosts", "inventory", "files", "since", "waived", "slices", "picture", "runs", "pairs"])


@pytest.mark.slow
@given(st.dictionaries(FACTS, JSON, min_size=1, max_size=2), st.sampled_from(list(Format)))
def test_any_facts_are_refused_or_rendered(tmp_path_factory, facts, format):
    path = tmp_path_factory.getbasetemp() / "odd.json"
    report = part(ALL)
    path.write_text(document.render(replace(report, facts=report.facts | facts)))
    with contextlib.suppress(InputError):
        assert "acs" in json.dumps(render(merge_files([str(path)]), format))

from datetime import date
from pathlib import Path

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import ExitCode
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.summary import summary_lines
from railwright.reporting.comparing import compared
from railwright.reporting.review import review
from railwright.reporting.waivers import read_waivers, waive
from tests.unit.reporting.reports import drift, finding, nodes

LAST_DAY = date(2027, 3, 1)
WHY = "check: acs.effective, reason: In repair, expires: 2027-03-01"


@pytest.fixture
def waivers(tmp_path):
    def write(*entries):
        path = tmp_path / "waivers.yml"
        path.write_text("".join(f"- {{{entry}}}\n" for entry in entries))
        return read_waivers(path)

    return write


def changes(now, earlier):
    since = compared(now, earlier).facts["since"]
    return [[each["host"] for each in since[label]] for label in ("new", "mended")]


@pytest.mark.parametrize(
    ("scope", "waived"),
    [
        ("hosts: 'r01n[01-02,04]'", ["r01n01", "r01n02", "r01n04"]),
        ("hosts: 'r01n01, r02*'", ["r01n01", "r02n01"]),
        ("hosts: [r01n03]", ["r01n03"]),
        ("racks: r02", ["r02n01"]),
        ("subject: port of r01n05", ["r01n05"]),
        ("hosts: r01n0", []),
    ],
)
def test_a_waiver_covers_only_what_it_names(waivers, scope, waived):
    findings = [finding(host, "drift", subject=f"port of {host}") for host in nodes(9)]
    report = waive(drift([*findings, finding("r01n01", "fault", "nccl.other")]), waivers(f"{WHY}, {scope}"), LAST_DAY)
    assert [each.host for each in report.findings if each.status == "advice"] == waived
    assert [each["host"] for each in report.facts["waived"]] == waived


def test_a_rack_keeps_its_leading_zero(waivers):
    report = drift([finding("a", "drift", rack="01"), finding("b", "drift", rack="1")])
    assert [each.status for each in waive(report, waivers(f"{WHY}, racks: 01"), LAST_DAY).findings] == [
        "advice",
        "drift",
    ]


def test_a_waiver_holds_through_its_last_day_and_then_says_that_it_expired(waivers):
    report, listed = drift([finding("r01n01", "drift")]), waivers(WHY)
    held, lapsed = waive(report, listed, LAST_DAY), waive(report, listed, date(2027, 3, 2))
    assert held.exit_code == ExitCode.OK
    assert held.findings[0].message == "Waived until 2027-03-01 (In repair): ACS is on."
    assert [(each.check, each.status) for each in lapsed.findings] == [
        ("acs.effective", "drift"),
        ("report.waiver", "advice"),
    ]


def test_every_mistake_in_the_waivers_comes_at_once(waivers):
    mistakes = {
        "check: acs.effective": "no reason and no expires",
        f"{WHY}, host: r01n01": "Did you mean hosts",
        f"{WHY}, hosts: ": "not empty",
        f"{WHY}, hosts: 'r[1-'": "not a range",
        f"{WHY}, hosts: 'r[1-99999999999]'": "over 200,000 names",
        f"{WHY}, hosts: 'r[0-99999]n[0-99999]'": "over 200,000 names",
        WHY.replace("2027-03-01", "03/01/2027"): "not a date",
        WHY.replace("effective", "efective"): "Did you mean acs.effective",
    }
    with pytest.raises(InputError) as refusal:
        waivers(*mistakes)
    assert all(reason in problem for reason, problem in zip(mistakes.values(), refusal.value.problems, strict=True))


def test_a_forgotten_dash_does_not_run_two_waivers_into_one(tmp_path):
    path = tmp_path / "waivers.yml"
    path.write_text(
        "- check: acs.effective\n  reason: In repair\n  expires: 2027-03-01\n"
        "  check: '*'\n  reason: Off\n  expires: 2027-04-01\n"
    )
    with pytest.raises(InputError, match="check is given twice in line 4"):
        read_waivers(path)


def test_a_file_whose_last_waiver_was_deleted_waives_nothing(waivers):
    assert waivers() == []


def test_the_example_waivers_are_valid():
    assert len(read_waivers(Path(__file__).parents[3] / "examples" / "waivers.yml")) == 2


def test_new_and_fixed():
    earlier = drift([finding("r01n01", "drift"), finding("r01n02"), finding("r01n03", "drift", actual="1")])
    now = drift([finding("r01n01"), finding("r01n02", "drift"), finding("r01n03", "drift", actual="2")])
    assert changes(now, earlier) == [["r01n02"], ["r01n01"]]
    assert "  fixed  acs.effective  r01n01" in summary_lines(compared(now, earlier))


@pytest.mark.parametrize(
    "now",
    [
        drift([finding("r01n02")], inventory=nodes(2)),
        drift([finding("r01n02"), finding("r01n01", "unknown", "host.reachable")]),
        drift([finding("r01n02"), finding("r01n01", "unknown")]),
        drift([finding("r01n01", "advice", message="Not run."), finding("r01n01", check="nccl.other")]),
    ],
    ids=["left out", "unreachable", "unreadable", "not run"],
)
def test_what_was_not_looked_for_is_not_fixed(now):
    assert changes(now, drift([finding("r01n01", "drift", subject="bridge")]))[1] == []


def test_what_is_waived_is_not_fixed(waivers):
    earlier = drift([finding("r01n01", "drift"), finding("r01n02")])
    assert changes(waive(earlier, waivers(WHY), LAST_DAY), earlier) == [[], []]


def test_a_switch_is_fixed_when_the_fabric_passes():
    earlier = drift([finding("leaf01", "fault", "topology.link")], hosts=["sm01"])
    assert changes(drift([finding("sm01", "ok", "topology.link")]), earlier) == [[], ["leaf01"]]


def test_a_first_run_has_nothing_to_compare_with(tmp_path, capsys):
    report = drift([finding("r01n01", "drift")])
    assert review(report, tmp_path / "absent.json", None) == report
    assert "nothing to compare with" in capsys.readouterr().err
